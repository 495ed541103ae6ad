package lifecycle_test

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"

	"parley/shared/lifecycle"
	"parley/shared/store"
)

// flaw is a way in which a simulated store breaks the contract of store.Remover.
type flaw string

const (
	sound flaw = ""
	// unconfirmed deletes without looking at the marks, and unconditional without the listed revisions.
	unconfirmed   flaw = "unconfirmed"
	unconditional flaw = "unconditional"
)

type fileKey struct {
	store.Sender
	store.Slot
}

func keyOf(f *store.File) fileKey { return fileKey{f.Sender, f.Slot()} }

func (k fileKey) String() string {
	return fmt.Sprintf("%s/%s/%s/%d", k.Instance, k.Format, k.Owner, k.Number)
}

type storedFile struct {
	store.File
	revision store.Version
}

// cluster holds documents as Elasticsearch does: nothing is atomic but the
// reading or the conditional writing of one.
type cluster struct {
	flaw     flaw
	heads    map[store.HeadKey]store.Head
	sessions map[store.SessionKey]store.Session
	files    map[fileKey]storedFile
	expiries map[store.ExpiryKey]int64
	writes   int
	// done is what writes did to heads and sessions, and told what the witnesses heard.
	done, told map[effectOn]bool
}

type effectOn struct {
	lifecycle.Effect
	name string
}

// mark notes a write that gives a document a final mark.
func (c *cluster) mark(name string, before, after store.Removal) {
	if effect := map[store.Removal]lifecycle.Effect{store.Deleted: lifecycle.EffectDeleted, store.Expiring: lifecycle.EffectExpired}[after]; effect != "" && before != after {
		c.done[effectOn{effect, name}] = true
	}
}

// drop notes the lifting of a tombstone.
func (c *cluster) drop(name string, before store.Removal) {
	if before == store.Deleted {
		c.done[effectOn{lifecycle.EffectRestored, name}] = true
	}
}

func (c *cluster) BeforeWrite(context.Context) error { return nil }

func (c *cluster) Witness(effect lifecycle.Effect, heads []store.HeadKey, sessions []store.SessionKey) {
	for _, key := range heads {
		c.told[effectOn{effect, headName(key)}] = true
	}
	for _, key := range sessions {
		c.told[effectOn{effect, sessionName(key)}] = true
	}
}

func (c *cluster) nextVersion() store.Version {
	c.writes++
	return store.Version(strconv.Itoa(c.writes))
}

// client is one process's connection. The scheduler may stall or kill it before any step.
type client struct {
	*cluster
	store.FileReader // For Bodies, which no removal calls.
	store.CallReader // Likewise, but for HasLedger.
	step             func(label string) error
	note             func(outcome string)
	// flip chooses between the two orders of a request's items.
	flip bool
}

// each takes a step for every item, in an order that does not depend on the caller's.
func each[T any](c client, verb string, items []T, name func(T) string, do func(i int)) error {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Compare(name(items[a]), name(items[b])) })
	if c.flip {
		slices.Reverse(order)
	}
	for _, i := range order {
		if err := c.step(verb + " " + name(items[i])); err != nil {
			return err
		}
		do(i)
	}
	return nil
}

func headName(k store.HeadKey) string       { return "head " + k.Instance + "/" + k.Conversation }
func sessionName(k store.SessionKey) string { return "session " + k.Instance + "/" + k.Session }
func headState(h store.Head) string         { return headName(h.HeadKey) + " " + string(h.Removal) }
func sessionState(d store.Session) string   { return sessionName(d.SessionKey) + " " + string(d.Removal) }

func (c client) GetHeads(_ context.Context, keys []store.HeadKey) ([]store.Head, error) {
	heads := make([]store.Head, len(keys))
	return heads, each(c, "get", keys, headName, func(i int) {
		heads[i] = c.heads[keys[i]]
		heads[i].HeadKey, heads[i].Sessions = keys[i], slices.Clone(heads[i].Sessions)
	})
}

func (c client) GetSessions(_ context.Context, keys []store.SessionKey) ([]store.Session, error) {
	sessions := make([]store.Session, len(keys))
	return sessions, each(c, "get", keys, sessionName, func(i int) {
		sessions[i] = c.sessions[keys[i]]
		sessions[i].SessionKey = keys[i]
	})
}

func (c client) PutHeads(_ context.Context, heads []store.Head) ([]store.Version, error) {
	versions := make([]store.Version, len(heads))
	return versions, each(c, "put", heads, headState, func(i int) {
		if h := heads[i]; c.heads[h.HeadKey].Version == h.Version {
			c.mark(headName(h.HeadKey), c.heads[h.HeadKey].Removal, h.Removal)
			h.Version = c.nextVersion()
			c.heads[h.HeadKey], versions[i] = h, h.Version
		} else {
			c.note("conflicts")
		}
	})
}

func (c client) PutSessions(_ context.Context, sessions []store.Session) ([]store.Version, error) {
	versions := make([]store.Version, len(sessions))
	return versions, each(c, "put", sessions, sessionState, func(i int) {
		if d := sessions[i]; c.sessions[d.SessionKey].Version == d.Version {
			c.mark(sessionName(d.SessionKey), c.sessions[d.SessionKey].Removal, d.Removal)
			d.Version = c.nextVersion()
			c.sessions[d.SessionKey], versions[i] = d, d.Version
		} else {
			c.note("conflicts")
		}
	})
}

func (c client) DeleteHeads(_ context.Context, heads ...store.Head) error {
	return each(c, "drop", heads, headState, func(i int) {
		if c.heads[heads[i].HeadKey].Version == heads[i].Version {
			c.drop(headName(heads[i].HeadKey), heads[i].Removal)
			delete(c.heads, heads[i].HeadKey)
		}
	})
}

func (c client) DeleteSessions(_ context.Context, sessions ...store.Session) error {
	return each(c, "drop", sessions, sessionState, func(i int) {
		if c.sessions[sessions[i].SessionKey].Version == sessions[i].Version {
			c.drop(sessionName(sessions[i].SessionKey), sessions[i].Removal)
			delete(c.sessions, sessions[i].SessionKey)
		}
	})
}

// search reads two shards, one after the other.
func search[K comparable, D any](c client, what string, docs map[K]D, name func(D) string, instance func(D) string, matches func(D) bool) iter.Seq2[D, error] {
	return func(yield func(D, error) bool) {
		var found []D
		err := each(c, "search "+what, []bool{false, true}, strconv.FormatBool, func(shard int) {
			for _, d := range docs {
				if (instance(d) < "c") == (shard == 0) && matches(d) {
					found = append(found, d)
				}
			}
		})
		if err != nil {
			yield(*new(D), err)
			return
		}
		slices.SortFunc(found, func(a, b D) int { return cmp.Compare(name(a), name(b)) })
		for _, d := range found {
			if !yield(d, nil) {
				return
			}
		}
	}
}

func among(wanted []string, values ...string) bool {
	return len(wanted) == 0 || wanted[0] == "" || slices.ContainsFunc(values, func(v string) bool { return slices.Contains(wanted, v) })
}

func (c client) Heads(_ context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	return search(c, "heads", c.heads, headState, func(h store.Head) string { return h.Instance }, func(h store.Head) bool {
		return among([]string{q.Instance}, h.Instance) && among(q.Conversations, h.Conversation) && among(q.Sessions, h.Sessions...)
	})
}

func (c client) Sessions(_ context.Context, q store.SessionQuery) iter.Seq2[store.Session, error] {
	return search(c, "sessions", c.sessions, sessionState, func(d store.Session) string { return d.Instance }, func(d store.Session) bool {
		return among([]string{q.Instance}, d.Instance) && among(q.Sessions, d.Session)
	})
}

func (c *cluster) list(owners ...store.FileQuery) []storedFile {
	return slices.DeleteFunc(slices.Collect(maps.Values(c.files)), func(f storedFile) bool {
		return !slices.ContainsFunc(owners, func(q store.FileQuery) bool {
			return q.Instance == f.Instance && q.Format == f.Format && q.Owner == f.Owner()
		})
	})
}

func (c client) Files(_ context.Context, q store.FileQuery) iter.Seq2[store.File, error] {
	return func(yield func(store.File, error) bool) {
		if err := c.step("list " + q.Instance + "/" + q.Owner); err != nil {
			yield(store.File{}, err)
			return
		}
		for _, f := range c.list(q) {
			if !yield(f.File, nil) {
				return
			}
		}
	}
}

// putFiles leaves a file that is there as it is, with its revision.
func (c client) putFiles(files []store.Stored) error {
	return each(c, "store", files, func(f store.Stored) string { return keyOf(&f.File).String() }, func(i int) {
		if key := keyOf(&files[i].File); c.files[key].revision == "" {
			c.files[key] = storedFile{files[i].File, c.nextVersion()}
		}
	})
}

func (c client) DeleteRounds(ctx context.Context, heads ...store.Head) error {
	var owners []store.FileQuery
	var keys []store.HeadKey
	for _, h := range heads {
		owners, keys = append(owners, store.FileQuery{Instance: h.Instance, Format: store.SessionFlow, Owner: h.Conversation}), append(keys, h.HeadKey)
	}
	return c.deleteOwned(owners, func() (bool, error) {
		now, err := c.GetHeads(ctx, keys)
		return slices.EqualFunc(now, heads, func(a, b store.Head) bool { return a.Version == b.Version }), err
	})
}

func (c client) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	var owners []store.FileQuery
	var keys []store.SessionKey
	for _, d := range sessions {
		owners, keys = append(owners, store.FileQuery{Instance: d.Instance, Format: store.SessionData, Owner: d.Session}), append(keys, d.SessionKey)
	}
	return c.deleteOwned(owners, func() (bool, error) {
		now, err := c.GetSessions(ctx, keys)
		return slices.EqualFunc(now, sessions, func(a, b store.Session) bool { return a.Version == b.Version }), err
	})
}

// deleteOwned lists, confirms and deletes, as the adapter for Elasticsearch does.
func (c client) deleteOwned(owners []store.FileQuery, confirm func() (bool, error)) error {
	for missed := len(owners) > 0; missed; {
		if err := c.step("delete: list"); err != nil {
			return err
		}
		listed := c.list(owners...)
		if len(listed) == 0 {
			return nil
		}
		if held, err := confirm(); err != nil || !held && c.flaw != unconfirmed {
			return cmp.Or(err, store.ErrMarkChanged)
		}
		missed = false
		err := each(c, "delete", listed, func(f storedFile) string { return keyOf(&f.File).String() }, func(i int) {
			if key := keyOf(&listed[i].File); c.files[key].revision == listed[i].revision || c.flaw == unconditional {
				delete(c.files, key)
			} else {
				missed = true
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c client) PutExpiries(_ context.Context, expiries []store.Expiry) error {
	return each(c, "record", expiries, func(e store.Expiry) string { return fmt.Sprint(e.Owner, e.Through) }, func(i int) {
		c.expiries[expiries[i].ExpiryKey] = max(c.expiries[expiries[i].ExpiryKey], expiries[i].Through)
	})
}

// HasLedger is false, since the ledger is not simulated.
func (client) HasLedger(context.Context) (bool, error) { return false, nil }
