// Package findings lists the keys that the indexer has found.
package findings

import (
	"context"

	"parley/query/api"
	"parley/query/internal/access"
)

// List says that there is no table to read yet.
func List(context.Context, *access.Reader, api.SecretsRequest) (api.SecretList, error) {
	return api.SecretList{Secrets: []api.Secret{}, Problems: []string{"this build's indexer does not look for secrets"}}, nil
}
