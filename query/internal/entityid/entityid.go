// Package entityid spells the ids that SkyWalking gives services and instances.
// Clients decode them, so their form is part of the protocol.
package entityid

import (
	"encoding/base64"
	"strings"
)

// normal ends the id of a real service, as against one that is only inferred.
const normal = ".1"

// Service returns the id of a service.
func Service(name string) string {
	return encode(name) + normal
}

// Instance returns the id of a sender.
func Instance(service, instance string) string {
	return Service(service) + "_" + encode(instance)
}

// ParseService returns the name in a service id, or "" if no service can have that id.
func ParseService(id string) string {
	encoded, ok := strings.CutSuffix(id, normal)
	if !ok {
		return ""
	}
	return decode(encoded)
}

// ParseInstance returns the names in an instance id, and whether it has both.
func ParseInstance(id string) (service, instance string, ok bool) {
	serviceID, encoded, _ := strings.Cut(id, "_")
	service = ParseService(serviceID)
	instance = decode(encoded)
	return service, instance, service != "" && instance != ""
}

func encode(name string) string {
	if name == "" {
		name = "_blank"
	}
	return base64.StdEncoding.EncodeToString([]byte(name))
}

func decode(encoded string) string {
	name, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return ""
	}
	return string(name)
}
