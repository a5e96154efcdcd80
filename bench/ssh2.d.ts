// The peer has no types of its own, and only a benchmark uses it.
declare module 'ssh2'
