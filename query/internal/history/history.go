// Package history lists the calls that changed a file or a directory.
package history

import (
	"context"
	"errors"

	"parley/query/api"
	"parley/query/internal/access"
)

// List returns one page of a path's history, newest first.
func List(context.Context, *access.Reader, api.HistoryRequest) (api.HistoryPage, error) {
	return api.HistoryPage{}, errors.ErrUnsupported
}
