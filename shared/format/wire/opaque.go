package wire

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/store"
)

// isLater reports whether the record names a format, or a version of one, that Parley does not read.
func (in Incoming) isLater() bool {
	a := in.attributes()
	switch version := a.raw(attrFormatVersion); store.Format(a.raw(attrFormat)) {
	case store.SessionData:
		return strings.HasPrefix(version, "sd/") && version != sessiondata.Schema
	case store.SessionFlow:
		return strings.HasPrefix(version, "sf/") && version != sessionflow.Schema
	}
	return true
}

// describeOpaque makes f a [store.File.Opaque] one, whose name is always under its session's.
func (in Incoming) describeOpaque(f *store.File, body []byte) {
	a := in.attributes()
	format := string(f.Format)
	if f.FormatVersion = a.text(attrFormatVersion); !strings.HasPrefix(f.FormatVersion, format+"/") {
		f.FormatVersion = format
	}
	f.Path, f.Kind = a.text(attrFile), a.text(attrKind)
	name := cmp.Or(a.raw(attrFile), fmt.Sprintf("%.12s.%s", f.Digest, format))
	f.Name = Clip(f.Session+"/"+strings.TrimPrefix(name, f.Session+"/"), maxNameBytes)
	// Files differ in number if they differ in name or bytes. 52 bits are exact in any JSON reader.
	hash, _ := strconv.ParseInt(sessiondata.Digest([]byte(f.Digest + f.Name))[:13], 16, 64)
	f.Format, f.Number = store.SessionData, -1-hash
	f.Lines = int64(sessiondata.Lines(body))
	f.Time = cmp.Or(int64(in.record.Timestamp()/1e6), f.Arrived.UnixMilli())
}

// Opaque describes a file of a format that Parley does not read.
type Opaque struct {
	// Version is its asz.format.version, such as sj/1, or else its asz.format.
	Version string
	Kind    string
	// More holds any other attributes.
	More map[string]any `json:"-"`
}

func (o *Outgoing) describeOpaque() {
	format, _, versioned := strings.Cut(o.Opaque.Version, "/")
	o.Format = store.Format(format)
	_ = o.details.FromRaw(o.Opaque.More) // It fails only for a type that no attribute has.
	if versioned {
		o.put(attrFormatVersion, o.Opaque.Version)
	}
	o.put(attrKind, o.Opaque.Kind)
}
