package catalog

import (
	"context"
	"slices"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/shared/store"
)

// Services returns the named service with its instances, or every service if the name is empty.
func Services(ctx context.Context, r *access.Reader, name string) ([]api.Service, error) {
	services := []api.Service{}
	for sender, err := range r.Senders(ctx, name) {
		if err != nil {
			return nil, err
		}
		if len(services) == 0 || services[len(services)-1].Name != sender.Service {
			services = append(services, api.Service{Name: sender.Service})
		}
		last := &services[len(services)-1]
		last.Instances = append(last.Instances, sender.Instance)
	}
	return services, nil
}

// AllServices answers the services route.
func AllServices(ctx context.Context, r *access.Reader, _ struct{}) (api.ServiceList, error) {
	services, err := Services(ctx, r, "")
	r.Disclose("services")
	if err != nil {
		return api.ServiceList{}, err
	}
	known := []api.Person{}
	for _, service := range services {
		for _, instance := range service.Instances {
			if p := r.PersonOf(store.Sender{Service: service.Name, Instance: instance}); p != nil {
				known = append(known, api.Person{Name: p.Name, Team: p.Team})
			}
		}
	}
	slices.SortFunc(known, func(a, b api.Person) int { return strings.Compare(a.Name, b.Name) })
	projects, err := r.AllProjects(ctx)
	return api.ServiceList{Services: services, People: slices.Compact(known), Projects: projects}, err
}

// Instances returns a service's instances that were pushing during the span, to the
// minute, or that have a round stamped in it.
func Instances(ctx context.Context, r *access.Reader, service string, span store.Span) ([]string, error) {
	if service == "" || span.From > span.To {
		return nil, nil
	}
	senders, err := store.Collect(r.Senders(ctx, service))
	if len(senders) == 0 {
		return nil, err
	}
	withRounds, err := r.InstancesWithRounds(ctx, service, span)
	if err != nil {
		return nil, err
	}
	from, to := time.UnixMilli(span.From).Truncate(time.Minute), time.UnixMilli(span.To)
	var instances []string
	for _, sender := range senders {
		_, hasRound := slices.BinarySearch(withRounds, sender.Instance)
		pushing := !sender.FirstArrival.Truncate(time.Minute).After(to) && !sender.LastArrival.Before(from)
		if hasRound || pushing {
			instances = append(instances, sender.Instance)
		}
	}
	return instances, nil
}
