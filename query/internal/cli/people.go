package cli

import (
	"cmp"

	"github.com/spf13/pflag"

	"parley/query/api"
)

// peopleFlags narrow a read to a person or a team of query's people file.
type peopleFlags api.PeopleFilter

func (f *peopleFlags) declare(fs *pflag.FlagSet) {
	fs.StringVar(&f.Person, "person", "", "only the person of this `name`, in any case")
	fs.StringVar(&f.Team, "team", "", "only the team of this `name`, in any case")
}

// hasPerson reports whether the people file names a sender. If not, its person is its instance.
func hasPerson(w api.Whose, instance string) bool { return cmp.Or(w.Person, instance) != instance }

// withPerson is an instance's name, and its person's if it has one.
func withPerson(instance string, w api.Whose) string {
	if hasPerson(w, instance) {
		return instance + " (" + w.Person + ")"
	}
	return instance
}
