package search

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"parley/query/internal/access"
)

const notSearched = "search leaves out provider bodies, system prompts, tool schemas, media and masked secrets, " +
	"and does not look inside a word: it matches 3 characters or more from where a word or a part of an identifier begins"

const keyHint = "search does not find every place of a key, since it leaves out prompts and masked text; parley secrets --find - does"

var markerWords = regexp.MustCompile(`secret: \S+ [0-9a-f]{4}\b`)

// secretHint keeps an empty answer from passing for an all-clear. It goes by the words alone,
// and so confirms no key.
func secretHint(r *access.Reader, words string) string {
	switch {
	case r.Secrets().Find([]byte(words)) != nil:
		return keyHint
	case markerWords.MatchString(words):
		return "markers are not searched; the findings, as in parley secrets, list the places of a fingerprint"
	}
	return ""
}

// stray is punctuation that is more often typed or pasted with a word than meant as a part of it.
const stray = `*?,;:.!'‘’()[]` + "`"

// punctuationHint names the words without what may have kept them from matching.
func punctuationHint(words string) string {
	typed := strings.Fields(words)
	var bare []string
	for _, word := range typed {
		bare = append(bare, cmp.Or(strings.TrimLeft(strings.TrimRight(word, stray), strings.ReplaceAll(stray, ".", "")), word))
	}
	if slices.Equal(bare, typed) {
		return ""
	}
	return fmt.Sprintf("punctuation must match too, and there are no wildcards; did you mean %.200q?", strings.Join(bare, " "))
}
