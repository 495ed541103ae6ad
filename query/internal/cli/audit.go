package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/shared/audit"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

// namesPerLine is how many conversations and sessions fill a line of the audit log.
const namesPerLine = 200

// auditFlags are those of a command that reaches conversations without a service.
type auditFlags struct {
	path, reason string
}

func (f *auditFlags) declare(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.reason, "reason", "", "`text` for the audit log that says why, such as a ticket's number")
	settings(cmd, func(fs *pflag.FlagSet) { audit.Flag(fs, &f.path) })
}

// audited opens the log, calls work, and logs how that ended. The event says what was asked for.
func (a *app) audited(ctx context.Context, f auditFlags, run audit.Event, work func(*trail) error) error {
	log, err := audit.Open(f.path, "parley", a.log.OwnLine())
	if err != nil {
		return withHint(err, "Nothing was changed.")
	}
	// A reader that leaves, as in 'parley sweep | head', must not kill a run between a change and its line.
	broken := make(chan os.Signal, 1)
	signal.Notify(broken, syscall.SIGPIPE)
	defer signal.Stop(broken)
	run.ID, run.User, run.Reason = rand.Text(), audit.LocalUser(), f.reason
	t := &trail{log: log, run: run}
	err = work(t)
	if err != nil && ctx.Err() != nil {
		t.run.Failure = "interrupted"
	} else if err != nil {
		t.run.Failure = strings.TrimSpace(err.Error())
	}
	switch logging := t.write(audit.End); {
	case logging == nil, errors.Is(err, audit.ErrUnwritable):
		return err
	default:
		return errors.Join(err, logging)
	}
}

// trail writes the lines of one run: one before its first write to the store, those that
// name what it changes, and one at its end. It is safe for concurrent use.
type trail struct {
	log *audit.Log
	run audit.Event

	mu      sync.Mutex
	started bool
	// held counts the names in changed and disclosed, which no line has yet.
	held               int
	changed, disclosed audit.Set
}

// write keeps the names if it fails, so that the last line can try again.
func (t *trail) write(phase audit.Phase) error {
	line := t.run
	line.Phase, line.Changed, line.Disclosed = phase, t.changed, t.disclosed
	if len(line.Asked) > namesPerLine {
		line.Asked = nil // The first lines have them.
	}
	if err := t.log.Write(line); err != nil {
		return err
	}
	t.changed, t.disclosed, t.held = audit.Set{}, audit.Set{}, 0
	return nil
}

// catchUp logs the run's start, unless it has, and the names that are held, if there are that many.
func (t *trail) catchUp(names int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for rest := t.run.Asked; !t.started; t.started = len(rest) == 0 {
		line, n := t.run, min(len(rest), namesPerLine)
		line.Phase, line.Asked, rest = audit.Start, rest[:n], rest[n:]
		if err := t.log.Write(line); err != nil {
			return err
		}
	}
	if t.held < names {
		return nil
	}
	return t.write(audit.Progress)
}

// add takes t.changed or t.disclosed.
func (t *trail) add(to *audit.Set, as string, sender store.Sender, conversation, session string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if to.Add(as, sender, conversation, session) {
		t.held++
	}
}

// auditedStore tells a trail what is done to a store. It takes no further step once the
// log fails, and deletes or stores no file before a line has named the file's owner.
type auditedStore struct {
	store.Store
	trail *trail
}

var _ lifecycle.Witness = auditedStore{}

// change is audited, for work on the store that the flags name.
func (a *app) change(ctx context.Context, on *storeFlags, f auditFlags, run audit.Event, work func(context.Context, auditedStore) error) error {
	run.Options = append(run.Options, "store="+on.Place())
	return a.audited(ctx, f, run, func(t *trail) error {
		return on.use(ctx, func(ctx context.Context, s store.Store) error { return work(ctx, auditedStore{s, t}) })
	})
}

// event is a run of the action on what the flags select.
func (f *selectorFlags) event(action string) audit.Event {
	return audit.Event{Action: action, Asked: []audit.Asked{{Service: f.service, Instance: f.instance, Conversation: f.conversation}}}
}

func (s auditedStore) Witness(effect lifecycle.Effect, heads []store.HeadKey, sessions []store.SessionKey) {
	for _, key := range heads {
		s.trail.add(&s.trail.changed, string(effect), key.Sender, key.Conversation, "")
	}
	for _, key := range sessions {
		s.trail.add(&s.trail.changed, string(effect), key.Sender, "", key.Session)
	}
	if len(sessions) > 0 {
		_ = s.trail.catchUp(1) // The batch is whole. After a failure, the next step tries again, and stops.
	}
}

// BeforeWrite also meets an interrupt, while it is still certain that nothing was written.
func (s auditedStore) BeforeWrite(ctx context.Context) error {
	return cmp.Or(ctx.Err(), s.trail.catchUp(namesPerLine))
}

func (s auditedStore) DeleteRounds(ctx context.Context, heads ...store.Head) error {
	if err := s.trail.catchUp(1); err != nil {
		return err
	}
	return s.Store.DeleteRounds(ctx, heads...)
}

func (s auditedStore) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	if err := s.trail.catchUp(1); err != nil {
		return err
	}
	return s.Store.DeleteSessionFiles(ctx, sessions...)
}

func (s auditedStore) PutFiles(ctx context.Context, uploads []store.Upload) ([]store.Stored, error) {
	for i := range uploads {
		s.trail.add(&s.trail.disclosed, "copy", uploads[i].Sender, uploads[i].Conversation, uploads[i].Session)
	}
	if err := s.trail.catchUp(1); err != nil {
		return nil, err
	}
	return s.Store.PutFiles(ctx, uploads)
}
