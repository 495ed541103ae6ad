// Package leaks holds one test. It plants keys and hidden text wherever text can stand,
// reads every route and GraphQL field that the running service describes, and finds none.
package leaks
