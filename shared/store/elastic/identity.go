package elastic

import (
	"context"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

// ClusterID is the same for every address of one cluster, and for no other.
func (s *Store) ClusterID(ctx context.Context) (string, error) {
	var info struct {
		UUID string `json:"cluster_uuid"`
	}
	err := retry(ctx, readPatience, func() error {
		return s.do(ctx, esapi.ClusterStateRequest{Metric: []string{"version"}}, &info)
	})
	return info.UUID, wrap("ask for the cluster's id", err)
}
