package service

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strconv"
)

// StatusFDVariable names an inherited pipe, on which a service tells its parent
// process where it listens and why it failed.
const StatusFDVariable = "PARLEY_STATUS_FD"

// Status is one JSON line on that pipe. It has either Addrs or Failure.
type Status struct {
	// Addrs holds the bound address of each endpoint, by protocol.
	Addrs map[string]string `json:"addrs,omitempty"`
	TLS   bool              `json:"tls,omitempty"`
	// Failure says why the service is about to exit. It is then not logged.
	Failure string `json:"failure,omitempty"`
}

// inheritedStatusPipe returns nil if the variable is not set.
func inheritedStatusPipe() (io.Writer, error) {
	value := os.Getenv(StatusFDVariable)
	if value == "" {
		return nil, nil
	}
	// A descriptor that was not inherited could later be the store's file.
	if fd, err := strconv.ParseUint(value, 10, 16); err == nil {
		pipe := os.NewFile(uintptr(fd), StatusFDVariable)
		if info, err := pipe.Stat(); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
			return pipe, nil
		}
	}
	return nil, fmt.Errorf("%s is %q, which is not the descriptor of an inherited pipe", StatusFDVariable, value)
}

// tellParent reports whether there is a status pipe and the status was written to it.
func (s *Service) tellParent(status Status) bool {
	return s.statusPipe != nil && json.NewEncoder(s.statusPipe).Encode(status) == nil
}
