package oci

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/fault"
	"github.com/fopack/fopack/manifests"
)

func (s *server) promote(tag, channel string) error {
	_, err := s.Promote(s.t.Context(), s.ref(tag), channel, judge{}, manifests.Selection{})
	return err
}

func TestPromoteKeepsVersionsAndProfilesApart(t *testing.T) {
	s, staging := newPiecesServer(t), newGame("3")
	staging.profile = "staging"
	first, _, _ := s.published(newGame("1")), s.published(newGame("2")), s.published(staging)
	s.forge("image", map[string][]byte{"rootfs.tar": []byte("something else")})
	require.NoError(t, s.promote("1", "stable"))

	for _, c := range [][3]string{{"3", "stable", "profile staging"}, {"2", "1", "never moves"}, {"2", "image", "not a fopack release"}} {
		err := s.promote(c[0], c[1])
		require.ErrorContains(t, err, c[2])
		assert.Equal(t, fault.Input, fault.KindOf(err))
	}
	s.requireSame("stable", first)
	s.requireSame("1", first)
	require.NoError(t, s.promote("1", "1"))
	require.NoError(t, s.promote("3", "staging"))
}

func TestVersionTags(t *testing.T) {
	for _, pair := range [][2]string{
		{"1.4.0", "1.4.0"}, {"v1.4", "1.4.0"}, {"1.4.0-clients", "x"}, {"2.5.0b2", "x"}, {"1.4_41", "1.4+41"}, {"client-1.4.0", "v1.4.0"},
		{"aurora", "Aurora"}, {"3f2a1bc", "3f2a1bc"}, {"r120", "r120"}, {"season-2.9", "Season 2.9"},
	} {
		assert.True(t, isVersionTag(pair[0], pair[1]), pair)
	}
	for _, pair := range [][2]string{{"stable", "1.4.0"}, {"stable-eu1", "1"}, {"beta2", "2.0"}, {"1.x", "1.4.0"}, {"beta", "1.0-beta"}} {
		assert.False(t, isVersionTag(pair[0], pair[1]), pair)
	}
}

func TestOfTwoPublishersToOneTagOneFails(t *testing.T) {
	s := newPiecesServer(t)
	s.retryLimits.settle = time.Second
	// Neither sets the tag until both have found it free.
	var bothLooked, publishers sync.WaitGroup
	bothLooked.Add(2)
	s.use(when("PUT /manifests/", 2, func(w http.ResponseWriter, r *http.Request, registry http.Handler) {
		bothLooked.Done()
		bothLooked.Wait()
		registry.ServeHTTP(w, r)
	}))
	dirs, errs := []string{newGame("1").write(t), newGame("2").write(t)}, make([]error, 2)
	for i, dir := range dirs {
		publishers.Go(func() { _, errs[i] = s.publish(dir, "1") })
	}
	publishers.Wait()
	winner := 0
	if errs[0] != nil {
		winner = 1
	}
	require.NoError(t, errs[winner])
	require.ErrorContains(t, errs[1-winner], "someone else set the tag")
	s.requireSame("1", dirs[winner])
}

func TestList(t *testing.T) {
	s := newPiecesServer(t)
	repository, err := ParseRepository("oci://"+s.host+"/team/game", false)
	require.NoError(t, err)
	_, err = s.List(t.Context(), repository)
	require.ErrorContains(t, err, "no such repository")

	for _, version := range []string{"1.9", "1.10", "1.10-rc1"} {
		s.published(newGame(version))
	}
	s.forge("image", map[string][]byte{"rootfs.tar": []byte("something else")})
	require.NoError(t, s.promote("1.9", "stable"))
	s.use(when("tags/list", 1, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
		w.Header().Set("Link", `</v2/team/game/tags/list?last=1.10>; rel="next"`)
		_, _ = fmt.Fprint(w, `{"tags": ["1.10"]}`)
	}))
	listing, err := s.List(t.Context(), repository)
	require.NoError(t, err)
	var tags []string
	for _, tagged := range append(listing.Channels, listing.Versions...) {
		tags = append(tags, tagged.Tag+"="+tagged.Version)
	}
	assert.Equal(t, []string{"stable=1.9", "1.10=1.10", "1.10-rc1=1.10-rc1", "1.9=1.9"}, tags)
	assert.Len(t, listing.Channels, 1)
	assert.Equal(t, []string{"image"}, listing.Others)

	for _, text := range []string{"oci://registry.example/game:1", "oci://ci:hunter2@registry.example/game", "registry.example/game"} {
		_, err := ParseRepository(text, false)
		require.Error(t, err, text)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
