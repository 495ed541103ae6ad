package cache

import (
	"context"

	"parley/shared/panics"
)

// flight is one run of shared work.
type flight struct {
	callers int
	cancel  context.CancelFunc
	done    chan struct{}
	value   any
	err     error
}

// Share returns the result of work, which it starts unless another caller with the same
// key has. After a nil error the caller must call leave, once, when it has finished
// with the value.
//
// The context that work gets has the values of the first caller's context. It ends
// when the last caller has left, and not before.
func Share[V any](ctx context.Context, c *Cache, key string, work func(context.Context) (V, error)) (value V, leave func(), err error) {
	full := fullKey{c.partition, key}
	shared := c.join(ctx, full, func(ctx context.Context) (any, error) { return work(ctx) })
	leave = func() { c.leave(full, shared) }
	select {
	case <-shared.done:
		if shared.err == nil {
			return shared.value.(V), leave, nil
		}
		err = shared.err
	case <-ctx.Done():
		err = ctx.Err()
	}
	leave()
	return value, nil, err
}

func (p *pool) join(ctx context.Context, key fullKey, work func(context.Context) (any, error)) *flight {
	p.mu.Lock()
	defer p.mu.Unlock()
	if shared, ok := p.flights[key]; ok {
		shared.callers++
		return shared
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	shared := &flight{callers: 1, cancel: cancel, done: make(chan struct{})}
	p.flights[key] = shared
	go func() {
		defer close(shared.done)
		shared.err = panics.Catch(func() (err error) {
			shared.value, err = work(ctx)
			return err
		})
	}()
	return shared
}

func (p *pool) leave(key fullKey, shared *flight) {
	p.mu.Lock()
	defer p.mu.Unlock()
	shared.callers--
	if shared.callers == 0 {
		shared.cancel()
		delete(p.flights, key)
	}
}
