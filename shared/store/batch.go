package store

import "iter"

// Fit is how many of the first items are within both bounds. The list is not empty, and one item always passes.
func Fit[T any](all []T, items int, bytes int64, size func(T) int64) int {
	n, left := 1, bytes-size(all[0])
	for ; n < min(len(all), items) && size(all[n]) <= left; n++ {
		left -= size(all[n])
	}
	return n
}

// Batches cuts a list into parts that Fit.
func Batches[T any](all []T, items int, bytes int64, size func(T) int64) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for rest := all; len(rest) > 0; {
			n := Fit(rest, items, bytes, size)
			if !yield(rest[:n]) {
				return
			}
			rest = rest[n:]
		}
	}
}
