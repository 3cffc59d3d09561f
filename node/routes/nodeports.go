package routes

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	netutils "k8s.io/utils/net"
)

// KubeProxyConfigURL is where kube-proxy shows its configuration, unless its metrics address has been changed.
const KubeProxyConfigURL = "http://127.0.0.1:10249/configz"

const (
	// kube-proxy reads its configuration only when it starts.
	kubeProxyInterval = time.Minute
	kubeProxyRetry    = 5 * time.Second

	primary, localhost, all = "primary", "localhost", "all"
)

// NodePortAddresses says which of a node's addresses have node ports, as kube-proxy's setting of that name does:
// a list of ranges and keywords. It is nil while it is unknown.
type NodePortAddresses []string

var everyAddress = NodePortAddresses{all}

// ParseNodePortAddresses checks and tidies a list that somebody has typed.
func ParseNodePortAddresses(list []string) (parsed NodePortAddresses, err error) {
	for _, text := range list {
		if text = strings.ToLower(strings.TrimSpace(text)); text == "" {
			continue
		}
		if _, _, err := netutils.ParseCIDRSloppy(text); err != nil && !slices.Contains([]string{primary, localhost, all}, text) {
			return nil, fmt.Errorf("%q is neither %q nor a range such as 10.0.0.0/8", text, primary)
		}
		parsed = append(parsed, text)
	}
	return parsed, nil
}

// KubeProxy is the part of kube-proxy's configuration that matters to Zaroz.
type KubeProxy struct {
	Mode              string
	NodePortAddresses []string
}

// ReadKubeProxy returns the configuration of the kube-proxy at url.
func ReadKubeProxy(ctx context.Context, url string) (KubeProxy, error) {
	ctx, cancel := context.WithTimeout(ctx, kubeProxyRetry)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return KubeProxy{}, err
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return KubeProxy{}, err
	}
	defer response.Body.Close()
	var body struct {
		Config *KubeProxy `json:"kubeproxy.config.k8s.io"`
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&body); err != nil || body.Config == nil {
		return KubeProxy{}, fmt.Errorf("%s answered %s, without kube-proxy's configuration", url, response.Status)
	}
	return *body.Config, nil
}

// AskKubeProxy returns the setting of the kube-proxy at url.
func AskKubeProxy(ctx context.Context, url string) (NodePortAddresses, error) {
	switch config, err := ReadKubeProxy(ctx, url); {
	case err != nil:
		return nil, err
	case len(config.NodePortAddresses) > 0:
		return ParseNodePortAddresses(config.NodePortAddresses)
	case config.Mode == "nftables":
		return NodePortAddresses{primary}, nil
	}
	return everyAddress, nil
}

// FollowKubeProxy keeps the node ports on the addresses where kube-proxy has them, until ctx ends.
func (r *Syncer) FollowKubeProxy(ctx context.Context, url string) {
	for warned := false; ; {
		addresses, err := AskKubeProxy(ctx, url)
		wait := kubeProxyInterval
		if err == nil {
			r.SetNodePortAddresses(addresses)
		} else if wait = kubeProxyRetry; !warned && ctx.Err() == nil {
			warned = true
			r.log.Warn("cannot ask kube-proxy which addresses have node ports; if this lasts, set --nodeport-addresses", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// SetNodePortAddresses has Run apply a setting, and keep it in the checkpoint.
func (r *Syncer) SetNodePortAddresses(a NodePortAddresses) {
	if before := r.nodePorts.Swap(&a); !slices.Equal(*before, a) {
		r.changed.Notify()
	}
}

// nodePortRanges returns the ranges in which the node's addresses have node ports. While the setting is unknown, those
// are its internal addresses, and kube-proxy serves the others or does not.
func (t topology) nodePortRanges(self []netip.Addr) (ranges []netip.Prefix) {
	hosts := func(addrs ...netip.Addr) {
		for _, addr := range addrs {
			ranges = append(ranges, netip.PrefixFrom(addr, addr.BitLen()))
		}
	}
	if t.NodePorts == nil {
		hosts(self...)
		return ranges
	}
	for _, family := range []netip.Addr{netip.IPv4Unspecified(), netip.IPv6Unspecified()} {
		inFamily := func(a netip.Addr) bool { return a.Is4() == family.Is4() }
		restricted := false
		for _, text := range t.NodePorts {
			switch i := slices.IndexFunc(self, inFamily); {
			case text == primary && i >= 0:
				hosts(self[i])
			case text == localhost: // which is left to kube-proxy
			case strings.Contains(text, "/") && inFamily(parseRange(text).Addr()):
				ranges = append(ranges, parseRange(text))
			default:
				continue
			}
			restricted = true
		}
		// As in kube-proxy, a family that has no range is not restricted.
		if !restricted || slices.Contains(t.NodePorts, all) {
			ranges = append(ranges, netip.PrefixFrom(family, 0))
		}
	}
	return ranges
}
