package api

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Health is the document's state and its [PlainProblems]. What retention removed is no
// problem, and the state is "beginning expired" if nothing else is wrong.
func (d *Document) Health() (state string, problems []string) {
	switch {
	case d.Expired == nil:
		return d.Summary.State, PlainProblems(d.Summary.Problems)
	case len(d.Expired.Problems) == 0:
		return "beginning expired", nil
	}
	return d.Summary.State, PlainProblems(d.Expired.Problems)
}

// The format fixes these sentences.
var (
	unreadRound   = regexp.MustCompile(`(?s)^round (\d+) does not read: (.*)`)
	refusedRound  = regexp.MustCompile(`(?s)^round (\d+) does not fold: (?:sessionflow: )?(?:round \d+ )?(.*)`)
	unreadFile    = regexp.MustCompile(`(?s)^file seq (\d+) of session .*? cannot be decoded: (.*)`)
	unlinkedRound = regexp.MustCompile(`^round (\d+) names previous `)
	missingRounds = regexp.MustCompile(`^rounds? (\d+)(?:-(\d+))? (?:is|are) missing before round \d+$`)
	missingFiles  = regexp.MustCompile(`^rounds? [\d-]+: landed files? seq (\d+)(?:-(\d+))? (?:is|are) missing$`)
	otherFiles    = regexp.MustCompile(`^round (\d+): the input digest does not match the landed files$`)
)

// PlainProblems rewords the problems of a document's summary for a person. The document
// gives up to three lines for a fault, and this gives one. A line it does not know stays.
func PlainProblems(problems []string) (plain []string) {
	said := map[string]bool{}
	say := func(lines ...string) {
		for _, line := range lines {
			if !said[line] {
				said[line] = true
				plain = append(plain, line)
			}
		}
	}
	// What cannot be read comes first, in ascending order, and is later called missing too.
	var rounds, files []int64
	for _, problem := range problems {
		var m []string
		is := func(sentence *regexp.Regexp) bool { m = sentence.FindStringSubmatch(problem); return m != nil }
		switch {
		case is(unreadRound):
			rounds = append(rounds, number(m[1]))
			said["round "+m[1]+": "+m[2]] = true
			say("round " + m[1] + " cannot be read: " + strings.TrimPrefix(m[2], "sessionflow: "))
		case is(unreadFile):
			files = append(files, number(m[1]))
			say("data file " + m[1] + " cannot be read: " + m[2])
		case is(refusedRound) && strings.HasPrefix(m[2], "names previous "):
			said[unlinked(m[1])] = true
			say(unlinked(m[1]) + ", so its steps are left out")
		case is(refusedRound):
			say("round " + m[1] + " is left out: it " + m[2])
		case is(unlinkedRound):
			say(unlinked(m[1]))
		case is(missingRounds):
			say(missing("round", number(m[1]), number(m[2]), rounds)...)
		case is(missingFiles):
			say(missing("data file", number(m[1]), number(m[2]), files)...)
		case is(otherFiles):
			say("the data files of round " + m[1] + " are not those that it was made from")
		default:
			say(problem)
		}
	}
	return plain
}

func unlinked(round string) string { return "round " + round + " does not follow the round before it" }

// number is 0 for no digits.
func number(digits string) int64 {
	n, _ := strconv.ParseInt(digits, 10, 64)
	return n
}

// missing names the numbers from first to last, or first alone, less those in the ascending list of unread ones.
func missing(noun string, first, last int64, unread []int64) (lines []string) {
	add := func(from, to int64) {
		if from == to {
			lines = append(lines, fmt.Sprintf("%s %d is missing", noun, from))
		} else if from < to {
			lines = append(lines, fmt.Sprintf("%ss %d-%d are missing", noun, from, to))
		}
	}
	last = max(first, last)
	for i, _ := slices.BinarySearch(unread, first); i < len(unread) && unread[i] <= last; i++ {
		add(first, unread[i]-1)
		if unread[i] == last {
			return lines
		}
		first = unread[i] + 1
	}
	add(first, last)
	return lines
}
