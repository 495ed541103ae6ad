// Package steps gives a conversation's steps whole, from their records: in pages, or as a report in Markdown.
package steps

import (
	"context"
	"errors"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/document"
)

// Service reads steps.
type Service struct{ Documents *document.Service }

// Read returns one page of steps.
func (s Service) Read(context.Context, *access.Reader, api.StepsRequest) (api.Steps, error) {
	return api.Steps{}, errors.ErrUnsupported
}
