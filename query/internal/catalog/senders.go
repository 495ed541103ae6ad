package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
)

// senderListRows bounds each list within an api.Sender.
const senderListRows = 20

// Senders describes the selected senders that have anything stored or rejected.
func Senders(ctx context.Context, r *access.Reader, only api.SenderFilter) (api.SenderList, error) {
	list := api.SenderList{Senders: []api.Sender{}}
	if !r.CanMatch(only.Service, only.Instance) {
		return list, nil
	}
	s := &survey{reader: r, only: only, senders: map[store.Sender]*sender{}}
	for _, step := range []func(context.Context) error{s.addSessions, s.addRoundless, s.addTotals, s.addRejections} {
		if err := step(ctx); err != nil {
			return list, fmt.Errorf("describe senders: %w", err)
		}
	}
	for _, found := range s.senders {
		list.Senders = append(list.Senders, found.Sender)
	}
	slices.SortFunc(list.Senders, func(a, b api.Sender) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Instance, b.Instance))
	})
	return list, nil
}

type survey struct {
	reader  *access.Reader
	only    api.SenderFilter
	senders map[store.Sender]*sender
}

type sender struct {
	api.Sender
	// arrived is LastArrival at the store's precision.
	arrived time.Time
	// unnamed holds the sessions that no round of this sender names.
	unnamed []store.Session
}

func (s *survey) of(key store.Sender) *sender {
	if s.senders[key] == nil {
		s.senders[key] = &sender{Sender: api.Sender{
			Service: key.Service, Instance: key.Instance, Roundless: []api.RoundlessSession{}, Rejections: []api.Rejection{},
		}}
	}
	return s.senders[key]
}

// addSessions counts conversations and sessions.
func (s *survey) addSessions(ctx context.Context) error {
	heads := store.HeadQuery{Service: s.only.Service, Instance: s.only.Instance}
	owners, err := s.reader.Owners(ctx, heads, func(h *store.Head) { s.of(h.Sender).Conversations++ })
	if err != nil {
		return err
	}
	for session, err := range s.reader.Sessions(ctx, store.SessionQuery{Service: s.only.Service, Instance: s.only.Instance}) {
		if err != nil {
			return err
		}
		sender := s.of(session.Sender)
		sender.Sessions++
		if session.LastArrival.After(sender.arrived) {
			sender.arrived = session.LastArrival
			sender.LastArrival = session.LastArrival.UnixMilli()
			sender.Version = session.SDKVersion
		}
		if !owners.NamedBySender(session.SessionKey) {
			sender.unnamed = append(sender.unnamed, session)
		}
	}
	return nil
}

// addRoundless lists the latest unnamed sessions that have files. A push that was
// refused after its session had been recorded leaves a session without any.
func (s *survey) addRoundless(ctx context.Context) error {
	for _, sender := range s.senders {
		slices.SortStableFunc(sender.unnamed, func(a, b store.Session) int { return b.LastArrival.Compare(a.LastArrival) })
		sender.RoundlessCount = len(sender.unnamed)
		for _, session := range sender.unnamed {
			if len(sender.Roundless) == senderListRows {
				break
			}
			files, err := s.reader.CountFiles(ctx, &session)
			if err != nil {
				return err
			}
			if files == 0 {
				sender.RoundlessCount--
				continue
			}
			sender.Roundless = append(sender.Roundless, api.RoundlessSession{
				Session: session.Session, DataFiles: int64(files), LastArrival: session.LastArrival.UnixMilli(),
			})
		}
	}
	return nil
}

func (s *survey) addTotals(ctx context.Context) error {
	for totals, err := range s.reader.Totals(ctx, s.only.Service) {
		if err != nil {
			return err
		}
		if sender := s.senders[totals.Sender]; sender != nil {
			sender.DataFiles = totals.DataFiles
			sender.Rounds = totals.Rounds
			sender.Bytes = totals.Bytes
		}
	}
	return nil
}

func (s *survey) addRejections(ctx context.Context) error {
	for rejection, err := range s.reader.Rejections(ctx, s.only.Service) {
		if err != nil {
			return err
		}
		if s.only.Instance != "" && rejection.Instance != s.only.Instance {
			continue
		}
		sender := s.of(rejection.Sender)
		sender.RejectionCount++
		if sender.RejectionCount <= senderListRows {
			sender.Rejections = append(sender.Rejections, api.Rejection{
				File: rejection.File, Reason: rejection.Reason, Detail: rejection.Detail, Arrived: rejection.Arrived.UnixMilli(),
			})
		}
	}
	return nil
}
