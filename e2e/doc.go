// Package e2e tests the built binaries, on both stores, as their clients use them.
// Run it with `make test`; docs/internals/development.md has the variables that it reads.
package e2e
