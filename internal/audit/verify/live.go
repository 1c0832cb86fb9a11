package verify

import (
	"cmp"
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/fopack/fopack/internal/engine/fomain"
	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/internal/update/updater"
)

// checkLiveServer downloads what a running server offers. It connects only for a release that has passed all else.
func (v *verifier) checkLiveServer(approved bool) Check {
	const name = "running server"
	if !approved {
		return skip{NotChecked, "the release has not passed, so there are no approved bytes"}.check(name)
	}
	servers := v.viewsOf(fomain.Server)
	if len(servers) == 0 {
		return judged(name, "", fault.Unavailablef("%s: there is no server package to compare it with", v.Live.Address))
	}
	offer, err := updater.OfferOf(servers[0].Package)
	if err != nil {
		return judged(name, "", err)
	}
	if v.release != nil {
		offer.Compatibility = cmp.Or(offer.Compatibility, v.release.Manifest.Compatibility)
	}
	var targets []string
	for _, client := range v.viewsOf(fomain.Client) {
		for _, player := range client.Players() {
			if player.Target != "" {
				targets = append(targets, player.Target)
			}
		}
	}
	server := *v.Live
	if len(server.Keys) == 0 {
		pinning := append(v.viewsOf(fomain.Client), servers...)[0]
		if server.Keys, err = updater.PinsOf(pinning.Main.File.Where, pinning.Config); err != nil {
			return judged(name, "", err)
		}
	}
	audited, err := updater.Audit(v.ctx, server, offer, targets, v.Reporter)
	return judged(name, fmt.Sprintf("%s hands out the release's bytes: %s, %s, for %s", v.Live.Address,
		count(audited.Files, "file"), humanize.Bytes(uint64(audited.Bytes)), count(audited.Targets, "target")), err)
}
