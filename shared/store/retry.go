package store

import (
	"context"
	"errors"

	"github.com/cenkalti/backoff/v7"
)

// Retry repeats attempt for as long as its error is transient and pauses allows.
// It returns the last attempt's error, or the context's if that ends first.
func Retry(ctx context.Context, pauses backoff.BackOff, transient func(error) bool, attempt func() error, options ...backoff.RetryOption) error {
	var last error
	_, err := backoff.Retry(ctx, func() (none struct{}, _ error) {
		last = attempt()
		if last == nil || transient(last) {
			return none, last
		}
		return none, backoff.Permanent(last)
	}, append(options, backoff.WithBackOff(pauses))...)
	if err != nil && !errors.Is(err, backoff.ErrPermanent) && ctx.Err() != nil {
		return ctx.Err()
	}
	return last
}
