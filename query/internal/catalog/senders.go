package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
)

const (
	// senderListRows bounds each list within an api.Sender, and the senders that anyone could have made up.
	senderListRows = 20
	recentRefusals = 7 * 24 * time.Hour
)

// Senders describes the selected senders that have anything stored, rejected or lately refused.
func Senders(ctx context.Context, r *access.Reader, req api.SendersRequest) (api.SenderList, error) {
	list, err := describeSenders(ctx, r.Among(req.PeopleFilter), req.SenderFilter)
	if err == nil && len(list.Senders) == 0 {
		list.Hint, err = r.Hint(ctx, api.Selection{SenderFilter: req.SenderFilter, PeopleFilter: req.PeopleFilter})
	}
	var named []access.Disclosure
	for _, s := range list.Senders {
		for _, roundless := range s.Roundless {
			named = append(named, access.Disclosure{Sender: store.Sender{Service: s.Service, Instance: s.Instance}, Session: roundless.Session})
		}
	}
	r.Disclose("senders", named...)
	return list, err
}

func describeSenders(ctx context.Context, r *access.Reader, only api.SenderFilter) (api.SenderList, error) {
	list := api.SenderList{Senders: []api.Sender{}}
	if !r.CanMatch(only.Service, only.Instance) {
		return list, nil
	}
	s := &survey{reader: r, only: only, senders: map[store.Sender]*sender{}}
	for _, step := range []func(context.Context) error{s.addHoldings, s.addTotals, s.addRejections} {
		if err := step(ctx); err != nil {
			return list, fmt.Errorf("describe senders: %w", err)
		}
	}
	list.Unlisted = s.dropStrangers()
	for _, found := range s.senders {
		if !found.arrived.IsZero() {
			found.QuietHours = int64(max(time.Since(found.arrived), 0) / time.Hour)
		}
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
}

func (s *survey) of(key store.Sender) *sender {
	if s.senders[key] == nil {
		s.senders[key] = &sender{Sender: api.Sender{
			Service: key.Service, Instance: key.Instance, Whose: s.reader.Whose(key), Roundless: []api.RoundlessSession{}, Rejections: []api.Rejection{},
		}}
	}
	return s.senders[key]
}

func (s *survey) addHoldings(ctx context.Context) error {
	held, err := s.reader.Holdings(ctx, store.Sender(s.only))
	if err != nil {
		return err
	}
	for _, count := range held.Heads {
		s.of(count.Sender).Conversations = count.Heads
	}
	for _, count := range held.Sessions {
		sender := s.of(count.Sender)
		sender.Sessions += count.Sessions
		if count.LastArrival.After(sender.arrived) {
			sender.arrived = count.LastArrival
			sender.LastArrival = count.LastArrival.UnixMilli()
			sender.Version = count.SDKVersion
		}
	}
	slices.SortStableFunc(held.Roundless, func(a, b store.RoundlessSession) int { return b.LastArrival.Compare(a.LastArrival) })
	for _, session := range held.Roundless {
		sender := s.of(session.Sender)
		sender.RoundlessCount++
		if sender.RoundlessCount <= senderListRows {
			sender.Roundless = append(sender.Roundless, api.RoundlessSession{
				Session: session.Session, DataFiles: session.DataFiles, LastArrival: session.LastArrival.UnixMilli(),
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
		if rejection.IsRefusal() {
			s.addRefusal(&rejection)
			continue
		}
		sender := s.of(rejection.Sender)
		sender.RejectionCount++
		if sender.RejectionCount <= senderListRows {
			sender.Rejections = append(sender.Rejections, api.Rejection{
				File: rejection.File, Reason: rejection.Reason, Detail: rejection.Detail, Arrived: rejection.Arrived.UnixMilli(),
			})
			s.discloseRejection(&rejection)
		}
	}
	return nil
}

// discloseRejection records the ids that a file's name or the cause spells out.
func (s *survey) discloseRejection(r *store.Rejection) {
	shown := func(id string) string {
		if strings.Contains(r.File, id) || strings.Contains(r.Detail, id) {
			return id
		}
		return ""
	}
	s.reader.Disclose("senders", access.Disclosure{Sender: r.Sender, Conversation: shown(r.Conversation), Session: shown(r.Session)})
}

func (s *survey) addRefusal(r *store.Rejection) {
	if time.Since(r.Arrived) > recentRefusals {
		return
	}
	sender := s.of(r.Sender)
	sender.Refusals = append(sender.Refusals, api.Refusal{
		Reason: r.Reason, Detail: r.Detail, Arrived: r.Arrived.UnixMilli(),
		Verified: r.Service != "" && r.Reason != store.RefusedUnauthenticated && r.Reason != store.RefusedForbidden,
	})
}

// dropStrangers keeps only the latest of the names that nobody with a token has used,
// and returns how many it has dropped.
func (s *survey) dropStrangers() int {
	var strangers []store.Sender
	for key, found := range s.senders {
		stored := found.Sessions > 0 || found.Conversations > 0 || found.RejectionCount > 0
		if !stored && key.Service != "" && len(found.Refusals) == 1 && found.Refusals[0].Reason == store.RefusedUnauthenticated {
			strangers = append(strangers, key)
		}
	}
	slices.SortFunc(strangers, func(a, b store.Sender) int {
		return cmp.Or(cmp.Compare(s.senders[b].Refusals[0].Arrived, s.senders[a].Refusals[0].Arrived), cmp.Compare(a.Service, b.Service), cmp.Compare(a.Instance, b.Instance))
	})
	dropped := strangers[min(len(strangers), senderListRows):]
	for _, key := range dropped {
		delete(s.senders, key)
	}
	return len(dropped)
}
