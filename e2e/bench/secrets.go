package main

import (
	"time"

	"parley/e2e/internal/harness"
)

// secrets measures what masking adds to a first view. The difference is small, so it takes many runs.
func (b *bench) secrets(t harness.T, kind harness.Kind) {
	w := b.large(t, 1)
	s, in := b.newStore(t, kind)
	pushAll(t, in, w)
	awaitMerges(t, s)
	first := func(secrets string) trial {
		return func() (took time.Duration) {
			scoped(t, func(t harness.T) {
				q := b.suite.Query(t, s, "--secrets", secrets)
				took = request{client: q.With("Accept-Encoding", "identity"), path: w.viewPath()}.time(t)
			})
			return took
		}
	}
	var masked, plain time.Duration
	interleave(b.repeats, 3*b.repeats, map[*time.Duration]trial{&masked: first("on"), &plain: first("off")})
	b.targets.atMost(kind, "First JSON view of `large`, masked", masked, 1.15, "`--secrets off`", plain)
}
