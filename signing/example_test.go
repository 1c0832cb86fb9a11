package signing_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/fopack/fopack/signing"
)

func Example() {
	dir, err := os.MkdirTemp("", "keys")
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	password := func() ([]byte, error) { return []byte("correct horse"), nil }
	private, public := filepath.Join(dir, "release.key"), filepath.Join(dir, "release.pub")
	pair, err := signing.GenerateKey(password)
	if err := errors.Join(err, os.WriteFile(private, pair.Private, 0o600), os.WriteFile(public, pair.Public, 0o600)); err != nil {
		log.Panic(err)
	}

	key, err := signing.LoadKey(private, password)
	if err != nil {
		log.Panic(err)
	}
	bundle, err := key.SignBlob(context.Background(), []byte("a release"))
	if err != nil {
		log.Panic(err)
	}

	trust, err := signing.TrustKey(public)
	if err != nil {
		log.Panic(err)
	}
	_, sameErr := trust.VerifyBlob(bundle, []byte("a release"))
	_, otherErr := trust.VerifyBlob(bundle, []byte("another"))
	fmt.Println(sameErr == nil, otherErr == nil)
	// Output: true false
}
