package view

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"parley/shared/format/sessionflow"
)

// listedRound is a readable round, and whether the chain checks out at it.
type listedRound struct {
	*Round
	verified bool
}

// seqRun is a run of consecutive seqs.
type seqRun struct{ first, last int64 }

// missingRun is a run of seqs that rounds declare and the store lacks.
type missingRun struct {
	seqRun
	firstRound, lastRound int64
}

// verifier walks the chain, checking each round against the one before.
type verifier struct {
	builder *Builder
	files   []*Data
	holes   []seqRun // the seqs that are not loaded, as runs, so that a huge window costs no more than a small one

	number, throughSeq  int64 // of the last listed round
	digest, inputDigest string

	expired Expired

	rounds   []listedRound
	problems []string
	missing  []missingRun
	mismatch bool
}

func (d *Document) verify(b *Builder) {
	v := d.walk(b, Expired{})
	d.rounds, d.problems = v.rounds, v.problems
	switch {
	case v.mismatch:
		d.state = "mismatch"
	case len(d.problems) > 0:
		d.state = "incomplete"
	default:
		d.state = "verified"
	}
}

// walk checks the chain from the end of its expired beginning.
func (d *Document) walk(b *Builder, expired Expired) *verifier {
	v := &verifier{builder: b, files: d.files, holes: holesBetween(expired.Seq, d.files), number: expired.Round, expired: expired, problems: slices.Clone(d.unread)}
	for _, r := range d.chain.rounds {
		if r.err != nil {
			v.mismatched("round %d: %v", r.number, r.err)
			continue
		}
		verified := v.check(r)
		v.rounds = append(v.rounds, listedRound{r, verified})
	}
	for _, run := range v.missing {
		v.problems = append(v.problems, run.String())
	}
	return v
}

func (v *verifier) check(r *Round) (verified bool) {
	h := &r.flow.Header
	before := len(v.problems)
	linked := v.number == 0 || v.number > v.expired.Round
	switch first, last := v.number+1, r.number-1; {
	case first == last:
		v.report("round %d is missing before round %d", first, r.number)
	case first != r.number:
		v.report("rounds %d-%d are missing before round %d", first, last, r.number)
	case linked:
		if h.Previous != v.digest {
			v.mismatched("round %d names previous %s, the round before is %s",
				r.number, sessionflow.First12(h.Previous), sessionflow.First12(v.digest))
		}
		if h.FromSeq-1 != v.throughSeq {
			v.report("round %d starts at seq %d, the round before ended at %d", r.number, h.FromSeq, v.throughSeq)
		}
	}
	window := seqRun{h.FromSeq, h.ThroughSeq}
	verified = v.noteMissing(r.number, window) && len(v.problems) == before && linked && (v.expired.Seq == 0 || window.first > v.expired.Seq)
	if verified && sessionflow.InputDigest(v.inputDigest, v.digestsIn(window)) != h.InputDigest {
		v.mismatched("round %d: the input digest does not match the landed files", r.number)
		verified = false
	}
	v.number = r.number
	v.throughSeq = h.ThroughSeq
	v.digest = r.flow.Digest
	v.inputDigest = h.InputDigest
	return verified
}

// noteMissing notes the holes in a window, and reports whether there are none.
func (v *verifier) noteMissing(round int64, window seqRun) (complete bool) {
	complete = true
	start, _ := slices.BinarySearchFunc(v.holes, window.first, func(h seqRun, seq int64) int { return cmp.Compare(h.last, seq) })
	for _, hole := range v.holes[start:] {
		run := seqRun{max(hole.first, window.first), min(hole.last, window.last)}
		if run.first > run.last {
			break
		}
		complete = false
		if n := len(v.missing); n > 0 && v.missing[n-1].last == run.first-1 {
			v.missing[n-1].last, v.missing[n-1].lastRound = run.last, round
			continue
		}
		// Every round may declare every hole, so these can far outgrow the files.
		const perProblem = 200
		if !v.builder.Count(perProblem) {
			break
		}
		v.missing = append(v.missing, missingRun{run, round, round})
	}
	return complete
}

func (v *verifier) digestsIn(window seqRun) (digests []string) {
	i, _ := slices.BinarySearchFunc(v.files, window.first, func(f *Data, seq int64) int { return cmp.Compare(f.number, seq) })
	for ; i < len(v.files) && v.files[i].number <= window.last; i++ {
		digests = append(digests, v.files[i].digest)
	}
	return digests
}

func (v *verifier) report(format string, args ...any) {
	v.problems = append(v.problems, fmt.Sprintf(format, args...))
}

func (v *verifier) mismatched(format string, args ...any) {
	v.report(format, args...)
	v.mismatch = true
}

// holesBetween counts every seq up to loaded as present.
func holesBetween(loaded int64, files []*Data) (holes []seqRun) {
	for _, f := range files {
		if f.number-1 > loaded {
			holes = append(holes, seqRun{loaded + 1, f.number - 1})
		}
		loaded = f.number
	}
	if loaded < math.MaxInt64 {
		holes = append(holes, seqRun{loaded + 1, math.MaxInt64})
	}
	return holes
}

func (m missingRun) String() string {
	rounds := fmt.Sprintf("round %d", m.firstRound)
	if m.firstRound != m.lastRound {
		rounds = fmt.Sprintf("rounds %d-%d", m.firstRound, m.lastRound)
	}
	if m.first == m.last {
		return fmt.Sprintf("%s: landed file seq %d is missing", rounds, m.first)
	}
	return fmt.Sprintf("%s: landed files seq %d-%d are missing", rounds, m.first, m.last)
}
