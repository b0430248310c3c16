// Package resilience has only tests. They run the real binary through crashes, outages, backups,
// bursts and long use, on SQLite and on several nodes that share a PostgreSQL database.
package resilience
