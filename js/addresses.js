// Tells the hosts that anyone on the internet can reach from those that only the bot can.
const { BlockList, isIP } = require('node:net')
const os = require('node:os')

/** Clouds hand out a host's credentials here. */
const LINK_LOCAL = ['169.254.0.0/16', '100.100.100.200/32', 'fe80::/10', 'fd00:ec2::/32']
/** Not 198.18.0.0/15: a proxy such as Clash gives every public name an address from it. */
const PRIVATE = [
  ...LINK_LOCAL,
  '0.0.0.0/8', '10.0.0.0/8', '100.64.0.0/10', '127.0.0.0/8', '172.16.0.0/12', '192.0.0.0/24', '192.168.0.0/16',
  '224.0.0.0/3', 'fc00::/7', 'fec0::/10', 'ff00::/8',
  // Loopback, and the ways to carry an IPv4 address that no public server needs.
  '::/96', '::ffff:0:0:0/96', '64:ff9b:1::/48', '2001::/32', '2002::/16',
]
/** Names that the internet's DNS does not hand out. */
const LOCAL_NAME = /^[^.]+$|\.(?:localhost|local|localdomain|lan|internal|home\.arpa)$/

/** @param {string} address */
const familyOf = (address) => (isIP(address) === 4 ? 'ipv4' : 'ipv6')

/**
 * An IPv4 range covers its mapped and NAT64 forms too.
 * @param {string[]} ranges
 * @returns {(address: string) => boolean} False for a name.
 */
function within(ranges) {
  const list = new BlockList()
  for (const [start, bits] of ranges.map((range) => range.split('/'))) {
    list.addSubnet(start, Number(bits), familyOf(start))
    if (isIP(start) === 4) list.addSubnet(`64:ff9b::${start}`, 96 + Number(bits), 'ipv6')
  }
  return (address) => isIP(address) > 0 && list.check(address, familyOf(address))
}

const isLinkLocal = within(LINK_LOCAL)
const isPrivate = within(PRIVATE)

/**
 * A firewall may guard this host's own public addresses from everyone but itself.
 * @param {string} address
 */
function isOwn(address) {
  const own = Object.values(os.networkInterfaces()).flatMap((entries = []) => entries.filter((it) => !it.internal))
  return within(own.map((entry) => `${entry.address}/${entry.family === 'IPv4' ? 32 : 128}`))(address)
}

/** @param {string} address */
const isPublic = (address) => !isPrivate(address) && !isOwn(address)

/**
 * Whether a host shows by its spelling that it is not public.
 * @param {string} host A name or an address.
 */
const looksPrivate = (host) => (isIP(host) ? !isPublic(host) : LOCAL_NAME.test(host))

module.exports = { isLinkLocal, isPrivate, isPublic, looksPrivate, within }
