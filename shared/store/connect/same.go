package connect

import (
	"context"
	"os"
)

// Same reports whether both settings lead to one store, by whatever path or address.
func (s *Settings) Same(ctx context.Context, other *Settings) (bool, error) {
	path, isFile := s.SQLitePath()
	otherPath, otherIsFile := other.SQLitePath()
	if isFile && otherIsFile {
		info, err := os.Stat(path)
		otherInfo, otherErr := os.Stat(otherPath)
		return err == nil && otherErr == nil && os.SameFile(info, otherInfo), nil
	}
	if isFile || otherIsFile || s.IndexPrefix != other.IndexPrefix {
		return false, nil
	}
	id, err := s.clusterID(ctx)
	if err != nil {
		return false, err
	}
	otherID, err := other.clusterID(ctx)
	return err == nil && id == otherID, err
}

func (s *Settings) clusterID(ctx context.Context) (string, error) {
	cfg, err := s.config(Options{ReadOnly: true})
	if err != nil {
		return "", err
	}
	cluster, err := s.openCluster(cfg)
	if err != nil {
		return "", err
	}
	defer cluster.Close()
	return cluster.ClusterID(ctx)
}

// Place is String, with the index prefix of a cluster.
func (s *Settings) Place() string {
	if _, ok := s.SQLitePath(); ok {
		return s.String()
	}
	return s.String() + " (prefix " + s.IndexPrefix + ")"
}
