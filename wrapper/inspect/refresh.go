package inspect

import (
	"context"
	"fmt"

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
	ctx, client := context.Background(), &survey.Client{Name: "lazymcp", Timeout: 2 * cfg.StartupTimeout}
	session := wrapper.NewSession(cfg, client)
	defer session.Close(0, wrapper.StopGrace)
	client.Server = jsonrpc.NewOutbox(session)
	if err := client.Open(ctx); err != nil {
		return Offer{}, err
	}
	offer := Offer{Version: client.Version}
	for _, kind := range []struct{ noun, method string }{
		{"tool", jsonrpc.ListTools}, {"prompt", jsonrpc.ListPrompts}, {"resource", jsonrpc.ListResources},
	} {
		if !client.Offers(kind.noun + "s") {
			continue
		}
		items, err := client.List(ctx, kind.method)
		if err != nil {
			return offer, fmt.Errorf("listing its %ss: %w", kind.noun, err)
		}
		list := List{Noun: kind.noun}
		for _, item := range items {
			list.Names = append(list.Names, gjson.Get(item, "name").Str)
		}
		offer.Lists = append(offer.Lists, list)
	}
	return offer, nil
}
