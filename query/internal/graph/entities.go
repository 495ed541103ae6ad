package graph

import (
	"context"
	"slices"
	"strings"

	"parley/query/internal/catalog"
	"parley/query/internal/entityid"
)

type service struct {
	ID        identifier
	Name      string
	Group     string
	ShortName string
	Layers    []string
	Normal    *bool
}

func newService(name string) *service {
	s := &service{ID: identifier(entityid.Service(name)), Name: name, ShortName: name, Layers: []string{layer}, Normal: new(true)}
	if group, short, ok := strings.Cut(name, "::"); ok && group != "" {
		s.Group, s.ShortName = group, short
	}
	return s
}

// services returns the named service, or all if the name is empty.
func (r *resolver) services(ctx context.Context, name string) ([]*service, error) {
	found, err := catalog.Services(ctx, callOf(ctx).reader, name)
	services := make([]*service, len(found))
	for i := 0; i < len(found) && err == nil; i++ {
		s := newService(found[i].Name)
		services[i], err = s, callOf(ctx).holdRow(string(s.ID), s.Name, s.Name)
	}
	return services, r.failed(ctx, err)
}

type layerArguments struct{ Layer *string }

func (r *resolver) ListServices(ctx context.Context, args layerArguments) ([]*service, error) {
	if !isOurs(args.Layer) {
		return nil, nil
	}
	return r.services(ctx, "")
}

type groupArguments struct {
	Duration duration
	Group    *string
}

func (r *resolver) GetAllServices(ctx context.Context, args groupArguments) ([]*service, error) {
	services, err := r.services(ctx, "")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(services, func(s *service) bool { return value(args.Group) != "" && s.Group != *args.Group }), nil
}

func (r *resolver) GetService(ctx context.Context, args struct{ ServiceID string }) (*service, error) {
	return r.service(ctx, entityid.ParseService(args.ServiceID))
}

func (r *resolver) FindService(ctx context.Context, args struct{ ServiceName string }) (*service, error) {
	return r.service(ctx, args.ServiceName)
}

func (r *resolver) service(ctx context.Context, name string) (*service, error) {
	if name == "" {
		return nil, nil
	}
	services, err := r.services(ctx, name)
	if len(services) == 0 {
		return nil, err
	}
	return services[0], nil
}

type serviceInstance struct {
	ID           identifier
	Name         string
	Attributes   []struct{ Name, Value string }
	Language     string
	InstanceUUID string
}

func newInstance(service, name string) *serviceInstance {
	id := entityid.Instance(service, name)
	return &serviceInstance{ID: identifier(id), Name: name, Language: "UNKNOWN", InstanceUUID: id}
}

type serviceIDArguments struct {
	Duration  duration
	ServiceID identifier
}

func (r *resolver) ListInstances(ctx context.Context, args serviceIDArguments) ([]*serviceInstance, error) {
	return r.instances(ctx, entityid.ParseService(string(args.ServiceID)), args.Duration)
}

type serviceArguments struct {
	Duration duration
	Service  serviceCondition
}

func (r *resolver) ListInstancesByName(ctx context.Context, args serviceArguments) ([]*serviceInstance, error) {
	return r.instances(ctx, args.Service.name(), args.Duration)
}

func (r *resolver) instances(ctx context.Context, service string, d duration) ([]*serviceInstance, error) {
	span, err := d.span(r.settings.Zone)
	if err != nil {
		return nil, err
	}
	names, err := catalog.Instances(ctx, callOf(ctx).reader, service, span)
	instances := make([]*serviceInstance, len(names))
	for i := 0; i < len(names) && err == nil; i++ {
		instance := newInstance(service, names[i])
		instances[i], err = instance, callOf(ctx).holdRow(string(instance.ID), instance.Name, instance.InstanceUUID)
	}
	return instances, r.failed(ctx, err)
}

func (r *resolver) GetInstance(ctx context.Context, args struct{ InstanceID string }) (*serviceInstance, error) {
	service, name, ok := entityid.ParseInstance(args.InstanceID)
	if !ok {
		return nil, nil
	}
	found, err := catalog.Services(ctx, callOf(ctx).reader, service)
	if len(found) == 0 || !slices.Contains(found[0].Instances, name) {
		return nil, r.failed(ctx, err)
	}
	return newInstance(service, name), nil
}
