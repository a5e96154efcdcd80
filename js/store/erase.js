// SQLite leaves a removed or replaced row's bytes in its file, in places that only a rebuild is sure to reach.
/** @import { Context, Tables } from 'koishi' */
/** @typedef {{ _run(sql: string): void, _transactionTask?: Promise<void> }} SqliteDriver */

/**
 * Rebuilds the file that holds the table. Other databases are left alone, and keep old rows in their logs.
 * @param {Context} ctx
 * @param {keyof Tables} table
 */
async function eraseOldRows({ database }, table) {
  const { driver } = database.select(table)
  if (!/sqlite/i.test(driver.constructor.name)) return
  const sqlite = /** @type {SqliteDriver} */ (/** @type {unknown} */ (driver))
  // All plugins share one connection, and VACUUM fails inside anyone's transaction.
  // A transaction's failure is its owner's to report.
  for (let awaited; awaited !== sqlite._transactionTask;) await Promise.allSettled([awaited = sqlite._transactionTask])
  sqlite._run('VACUUM')
}

module.exports = { eraseOldRows }
