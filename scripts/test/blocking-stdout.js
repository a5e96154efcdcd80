// A test process sends its results through stdout, and a forced exit drops whatever is still queued.
Reflect.get(process.stdout, '_handle')?.setBlocking?.(true)
