// Package bench measures the real binary beside a bare reverse proxy, in the same run. It has
// benchmarks only: `make bench` runs them, and docs/performance.md explains them.
package bench
