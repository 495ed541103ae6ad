package near

import (
	"fmt"
	"iter"
	"slices"

	"parley/shared/store"
)

// Sender explains an empty answer: it says which name of asked none of the known senders
// has, and which is near. It returns "" if they have both. An empty name stands for any.
func Sender(asked store.Sender, known iter.Seq2[store.SenderActivity, error]) (string, error) {
	if asked == (store.Sender{}) {
		return "", nil
	}
	var services, instances []string
	for sender, err := range known {
		if err != nil {
			return "", err
		}
		services = append(services, sender.Service)
		if asked.Service == "" || asked.Service == sender.Service {
			instances = append(instances, sender.Instance)
		}
	}
	switch {
	case asked.Service != "" && len(instances) == 0:
		return fmt.Sprintf("no service is named %.200q%s", asked.Service, Hint(asked.Service, slices.Compact(services))), nil
	case asked.Instance == "" || slices.Contains(instances, asked.Instance):
		return "", nil
	case asked.Service != "":
		return fmt.Sprintf("no instance of %q is named %.200q%s", asked.Service, asked.Instance, Hint(asked.Instance, instances)), nil
	}
	return fmt.Sprintf("no instance is named %.200q%s", asked.Instance, Hint(asked.Instance, instances)), nil
}
