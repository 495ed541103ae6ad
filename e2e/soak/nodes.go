package main

import (
	"context"
	"fmt"
	"time"

	"parley/e2e/internal/harness"
)

const (
	// outage is how long a node stays dead or frozen: long enough to be dropped from its cluster.
	outage = 6 * time.Second
	// wakingTime is how long a node that was frozen may take to notice that it was dropped.
	wakingTime = 5 * time.Second
)

// startNodes starts a cluster with the settings that the docs advise, and with shorter
// checks so that it detects a lost node sooner.
func startNodes(t harness.T, nodes int) *harness.Cluster {
	settings := []string{"cluster.no_master_block: all"}
	for _, check := range []string{"leader_check", "follower_check"} {
		settings = append(settings, "cluster.fault_detection."+check+": {timeout: 2s, retry_count: 2}")
	}
	return harness.StartCluster(t, harness.ClusterConfig{Nodes: nodes, Settings: settings})
}

// disruptNodes goes through the nodes in order. It alternates between killing and
// restarting a node, and freezing one.
func (s *soak) disruptNodes(ctx context.Context, cluster *harness.Cluster, times int) {
	for i := 0; i < times && ctx.Err() == nil; i++ {
		cluster.AwaitGreen(s.t)
		node := cluster.Nodes[i%len(cluster.Nodes)]
		if i%2 == 0 {
			node.Kill()
			time.Sleep(outage)
			node.Start(s.t)
		} else {
			resume := node.Pause()
			time.Sleep(outage)
			s.staleUntil.Store(time.Now().Add(wakingTime).UnixNano())
			resume()
		}
	}
	cluster.AwaitGreen(s.t)
	fmt.Printf("%6d  nodes killed and restarted, and %d frozen\n", (times+1)/2, times/2)
}
