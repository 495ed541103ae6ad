package cli

import (
	"github.com/spf13/pflag"

	"parley/query/api"
)

// peopleFlags narrow a read to a person or a team of query's people file.
type peopleFlags api.PeopleFilter

func (f *peopleFlags) declare(fs *pflag.FlagSet) {
	fs.StringVar(&f.Person, "person", "", "only the person of this `name`, in any case")
	fs.StringVar(&f.Team, "team", "", "only the team of this `name`, in any case")
}

func declareProject(fs *pflag.FlagSet, project *string) {
	fs.StringVar(project, "project", "", "only the project of this `name`, in any case, or '(none)'")
}

// withPerson is an instance's name, and its person's if it has one.
func withPerson(instance string, w api.Whose) string {
	if w.NamesAPerson(instance) {
		return instance + " (" + w.Person + ")"
	}
	return instance
}
