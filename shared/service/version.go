package service

import "runtime/debug"

// version is set by the linker: -X parley/shared/service.version=….
var version string

// Version names this build and its commit.
func Version() string {
	if version != "" {
		return version
	}
	name := "dev"
	dirty := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, s := range info.Settings {
			switch {
			case s.Key == "vcs.revision":
				name += "-" + s.Value[:min(12, len(s.Value))]
			case s.Key == "vcs.modified" && s.Value == "true":
				dirty = "-dirty"
			}
		}
	}
	return name + dirty
}
