package inspect

import (
	"github.com/tidwall/gjson"

	"lazymcp/wrapper"
	"lazymcp/wrapper/jsonrpc"
	"lazymcp/wrapper/npx"
	"lazymcp/wrapper/survey"
)

// Offer is what a server offers a client that declares no capabilities.
type Offer struct {
	Version string
	Lists   []List
}

// List is the names of the items of one kind.
type List struct {
	Noun  string
	Names []string
}

// Refresh discards all of a server's catalogs, starts it once and returns what it offers.
func Refresh(cfg wrapper.Config) (Offer, error) {
	if err := cfg.Catalogs().Discard(); err != nil {
		return Offer{}, err
	}
	npx.Forget(cfg.State, cfg.Process())
	client, closeSession := survey.Over(cfg)
	defer closeSession()
	if err := client.Open(); err != nil {
		return Offer{}, err
	}
	offer := Offer{Version: client.Version}
	for _, kind := range []struct{ noun, method string }{
		{"tool", jsonrpc.ListTools}, {"prompt", jsonrpc.ListPrompts}, {"resource", jsonrpc.ListResources},
	} {
		if !gjson.Get(client.Greeting, "capabilities."+kind.noun+"s").Exists() {
			continue
		}
		items, err := client.List(kind.method)
		if err != nil {
			return offer, err
		}
		list := List{Noun: kind.noun}
		for _, item := range items {
			list.Names = append(list.Names, item.Get("name").Str)
		}
		offer.Lists = append(offer.Lists, list)
	}
	return offer, nil
}
