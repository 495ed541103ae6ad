package secrets

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"parley/shared/service/reload"
)

// Settings are those that both services take. The zero value has the built-in rules.
type Settings struct {
	off  offValue
	file string
}

// Declare adds the flags.
func (s *Settings) Declare(fs *pflag.FlagSet) {
	fs.Var(&s.off, "secrets", "on or off: whether query masks credentials, and whether ingest looks for them; give both services the same")
	fs.StringVar(&s.file, "secret-rules", "",
		"YAML `file` of more patterns for secrets, and of exceptions; give both services the same. An edit applies to the past too")
}

type offValue bool

func (offValue) Type() string { return "on|off" }

func (v offValue) String() string {
	if v {
		return "off"
	}
	return "on"
}

// Set also takes true and false, since Helm's YAML reads on and off as those.
func (v *offValue) Set(text string) error {
	switch strings.ToLower(text) {
	case "on", "true":
		*v = false
	case "off", "false":
		*v = true
	default:
		return errors.New("want on or off")
	}
	return nil
}

// Source gives the rules that are in force.
type Source struct {
	fixed *Rules
	file  *reload.Value[*Rules]
	log   zerolog.Logger
}

// Open reads the rules file, if there is one, and fails on any mistake in it.
func (s *Settings) Open(log zerolog.Logger, registry prometheus.Registerer) (*Source, error) {
	if s.off {
		log.Warn().Msg("secrets is off, so credentials are neither masked nor found")
		return &Source{}, nil
	}
	if s.file == "" {
		return &Source{fixed: Default()}, nil
	}
	file, err := reload.Open(func(files [][]byte) (*Rules, error) { return Parse(files[0]) }, s.file)
	if err != nil {
		return nil, fmt.Errorf("--secret-rules %s: %w", s.file, err)
	}
	reload.Expose(registry, "secret-rules", file.Broken)
	source := &Source{file: file, log: log.With().Str("file", s.file).Logger()}
	source.report(file.Get(), nil)
	return source, nil
}

// Rules returns the last good rules, or nil if secrets is off.
func (s *Source) Rules() *Rules {
	if s.file == nil {
		return s.fixed
	}
	return s.file.Get()
}

// Watch follows the rules file until the context ends.
func (s *Source) Watch(ctx context.Context) {
	if s.file != nil {
		s.file.Watch(ctx, s.report)
	}
}

func (s *Source) report(rules *Rules, err error) {
	if err != nil {
		s.log.Error().Err(err).Msg("keeping the secret rules that were read before")
		return
	}
	for _, slow := range rules.unanchored {
		s.log.Warn().Str("rule", slow.name).Msg("this rule slows every read, since its pattern has no fixed letters near its beginning")
	}
	s.log.Info().Str("rules", rules.id).Msg("read the secret rules")
}
