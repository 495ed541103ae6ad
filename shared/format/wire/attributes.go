package wire

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// attributes reads received values. Of a repeated key the first counts. An empty
// string is absent, and so is a value of the wrong type.
type attributes struct{ values pcommon.Map }

func (a attributes) raw(key string) string {
	if v, ok := a.values.Get(key); ok {
		return v.Str()
	}
	return ""
}

// text reads an attribute that only describes a file. A bad value is clipped, not rejected.
func (a attributes) text(key string) string {
	return Clip(a.raw(key), store.MaxKeyBytes)
}

func (a attributes) millis(key string) int64 {
	return sessiondata.ParseTime(a.raw(key)).Millis()
}

// count returns nil unless the value is a whole number, 0 or more.
func (a attributes) count(key string) *int64 {
	v, ok := a.values.Get(key)
	if !ok {
		return nil
	}
	n := v.Int()
	var err error
	if v.Type() != pcommon.ValueTypeInt {
		n, err = strconv.ParseInt(v.Str(), 10, 64)
	}
	if err != nil || n < 0 {
		return nil
	}
	return &n
}

func (a attributes) countOrZero(key string) int64 {
	if n := a.count(key); n != nil {
		return *n
	}
	return 0
}

func keyAttributes(f store.Format) (owner, number string) {
	if f == store.SessionFlow {
		return attrConversation, attrRound
	}
	return attrSession, attrSeq
}

// checkKey says why a name cannot identify anything in the store.
func checkKey(key, value string) error {
	switch {
	case value == "":
		return fmt.Errorf("%s is missing", key)
	case len(value) > store.MaxKeyBytes:
		return fmt.Errorf("%s is %d bytes long; the limit is %d", key, len(value), store.MaxKeyBytes)
	case !utf8.ValidString(value):
		return fmt.Errorf("%s is not valid UTF-8", key)
	}
	return nil
}

// Clip makes a sender's text valid UTF-8 of at most limit bytes.
func Clip(s string, limit int) string {
	s = strings.ToValidUTF8(s[:min(len(s), limit+utf8.UTFMax)], "\uFFFD")
	if len(s) <= limit {
		return s
	}
	for !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}
