package main

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"parley/shared/store"
)

const resumeErasureEvery = time.Second

// resumeErasures finishes, until the context ends, each erasure that a command had to leave.
func resumeErasures(ctx context.Context, s store.Eraser, prepared <-chan struct{}, log zerolog.Logger) {
	select {
	case <-prepared:
	case <-ctx.Done():
	}
	for tick := time.Tick(resumeErasureEvery); ; {
		select {
		case <-tick:
		case <-ctx.Done():
			return
		}
		// A store that fails is for the readiness check to report.
		if finished, _ := s.ResumeErasure(ctx); finished {
			log.Info().Msg("erased the bytes that a deletion had left on the disk")
		}
	}
}
