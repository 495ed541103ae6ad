package otlp

import (
	"time"

	"github.com/spf13/pflag"

	"parley/shared/config"
)

const (
	// answerTimeout stays under the Sessionizer's fixed deadline of 60 s.
	answerTimeout = 55 * time.Second
	// maxValues bounds the attributes and list elements of a request. Real
	// attributes take some 30 bytes each, so the default size limit comes first.
	maxValues = 2_000_000
	// maxDepth bounds nesting, which the decoder follows on its stack.
	maxDepth = 256
)

// Config holds the limits of a Receiver.
type Config struct {
	MaxRequestBytes   config.Size
	MaxRequestRecords config.Count
	AdmissionBytes    config.Size
	AdmissionWait     config.Duration
	StallTimeout      config.Duration
}

// Defaults returns limits that the Sessionizer stays well within.
func Defaults() Config {
	return Config{
		MaxRequestBytes:   50 * config.MiB,
		MaxRequestRecords: 100_000,
		AdmissionBytes:    128 * config.MiB,
		AdmissionWait:     config.Duration(10 * time.Second),
		StallTimeout:      config.Duration(15 * time.Second),
	}
}

// Declare adds a flag for each limit.
func (c *Config) Declare(fs *pflag.FlagSet) {
	fs.Var(config.Positive(&c.MaxRequestBytes), "max-request-bytes",
		"largest request, compressed and decompressed; it protects memory, and must stay well above --max-file-bytes so that an oversize file is rejected alone")
	fs.Var(config.Positive(&c.MaxRequestRecords), "max-request-records",
		"most records in a request, counted before it is decoded, since even an empty one takes memory; a request also holds at most 2,000,000 attributes and list elements, nested at most 256 deep")
	fs.Var(config.Positive(&c.AdmissionBytes), "admission-bytes",
		"memory that requests under way may share, each at about three times its size; one request at a time may go beyond it, so that the largest always passes")
	fs.Var(&c.AdmissionWait, "admission-wait", "how long a request waits for that memory, and then for its turn at the store, before its sender is told to slow down")
	fs.Var(config.Positive(&c.StallTimeout), "stall-timeout", "how long a client may go silent in mid-request before it is cut off and its memory freed")
}
