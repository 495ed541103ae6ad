// Package web tests the query service's page in headless Chromium, against the built
// binaries on SQLite. The main path also runs in Firefox, and on a cluster.
package web
