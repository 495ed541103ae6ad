package view

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"parley/query/internal/withhold"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// keyProviderBodies names the bodies in summary.withheld.
const keyProviderBodies = "provider_bodies"

// A Document is a conversation's asz.view. It is immutable, and any number of
// goroutines may write it at once.
type Document struct {
	chain    *Chain
	rounds   []listedRound
	files    []*Data // the loaded ones, by seq
	bySeq    map[int64]*Data
	state    string
	problems []string
	unread   []string // the problems of reading and folding, with which those begin

	nodes      []node // in fold order
	session    *node  // may be nil
	talks      []*talk
	loose      []*node
	streams    []stream
	segments   []segment
	relations  []*relation
	unresolved []*sessionflow.Unresolved

	changes, executions []*entry

	title                                   string
	steps, open, prompts                    int
	landed                                  int64
	kinds, relationTypes, quality, withheld map[string]int
}

// Build makes the document of a chain. The files are the first stored copy of each data
// file of its session, in ascending seq, and must have been read with the same Hide.
// It fails only when ctx ends, a job panics or memory runs out.
func (b *Builder) Build(ctx context.Context, c *Chain, files []*Data) (*Document, error) {
	d := &Document{chain: new(*c), unread: slices.Clone(c.problems)}
	d.load(files)
	b.Count(c.linkingSize() + d.joiningSize())
	// Jobs that run together write different fields, and read only what earlier stages wrote.
	stages := [][]func(){
		{d.linkNodes, func() { d.verify(b) }, d.count, func() { d.countWithheld(b.Hide) }},
		{d.findTrees, func() {
			d.joinObservations()
			d.linkRelations()
			d.joinBodies()
		}},
		{d.listStreams},
		{d.listSegments},
	}
	for _, stage := range stages {
		if err := cmp.Or(ctx.Err(), b.Err()); err != nil {
			return nil, err
		}
		if err := together(stage...); err != nil {
			return nil, err
		}
	}
	d.chain.nodes, d.chain.places = nil, nil
	return d, nil
}

// linkingSize is about the most memory that linking the chain's nodes and relations takes.
func (c *Chain) linkingSize() (size int64) {
	const perNode, perTalkOrStream, perRelation = 200, 400, 500
	for _, n := range c.nodes {
		size += perNode
		if n.Kind == kindTalk || n.Kind == kindStream {
			size += perTalkOrStream
		}
	}
	return size + perRelation*int64(len(c.relations))
}

// joiningSize is about the most memory that telling the files' records apart by their ids takes.
func (d *Document) joiningSize() (size int64) {
	const perRecord = 160
	for _, f := range d.files {
		size += perRecord * int64(len(f.changes)+len(f.executions)+len(f.landed)+len(f.withheld)+len(f.journal))
	}
	return size
}

func (d *Document) load(files []*Data) {
	d.bySeq = make(map[int64]*Data, len(files))
	for _, f := range files {
		switch {
		case f.number < 1 || f.number > d.chain.throughSeq:
		case f.err != nil:
			d.unread = append(d.unread,
				fmt.Sprintf("file seq %d of session %s cannot be decoded: %v", f.number, d.chain.session, f.err))
		default:
			d.files = append(d.files, f)
			d.bySeq[f.number] = f
		}
	}
}

// recordAt returns the record that ref points to, or nil.
func (d *Document) recordAt(ref sessionflow.Ref) *record {
	return d.bySeq[ref.Seq].recordAt(ref.Row)
}

func (d *Document) count() {
	d.kinds, d.relationTypes, d.quality = map[string]int{}, map[string]int{}, map[string]int{}
	for _, frame := range d.chain.nodes {
		n := node{Node: frame}
		d.kinds[n.Kind]++
		if n.isStep() {
			d.steps++
		}
		if n.Kind == kindSession {
			d.title = n.attr("title").Text()
		}
	}
	for _, r := range d.chain.relations {
		d.relationTypes[r.Type]++
		d.quality[r.Quality]++
	}
	d.unresolved = slices.SortedFunc(slices.Values(d.chain.unresolved),
		func(a, b *sessionflow.Unresolved) int { return cmp.Compare(a.ID, b.ID) })
	for _, u := range d.unresolved {
		if u.State == "open" {
			d.open++
		}
	}
}

func (d *Document) countWithheld(hide withhold.Names) {
	if !hide.Any() {
		return
	}
	d.withheld = map[string]int{keyProviderBodies: 0}
	for _, name := range hide.List() {
		d.withheld[name] = 0
	}
	seen := make(map[[2]string]bool)
	for _, f := range d.files {
		for _, r := range f.withheld {
			id := [2]string{r.key, r.identity}
			if !seen[id] && r.counts {
				d.withheld[r.key]++
			}
			seen[id] = true
		}
	}
}

// Size estimates the heap bytes that the document retains, the rounds and data
// files it was built from included.
func (d *Document) Size() int64 {
	// Beside the structs: joins, and the pointers in lists of children and edges.
	const perNode, perRelation, perEntry, perTalk = 24, 260, 96, 160
	size := sliceSize(d.nodes) + sliceSize(d.streams) + sliceSize(d.segments) + textSize(d.problems...) +
		int64(perNode*len(d.nodes)+perRelation*len(d.relations)+
			perEntry*(len(d.changes)+len(d.executions))+perTalk*len(d.talks))
	for _, r := range d.chain.rounds {
		size += r.size
	}
	for _, f := range d.files {
		size += f.size
	}
	return size
}

// sessionAttr returns an attr of the session node, if there is one.
func (d *Document) sessionAttr(key string) strictjson.Value {
	if d.session == nil {
		return nil
	}
	return d.session.attr(key)
}
