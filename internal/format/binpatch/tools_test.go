package binpatch_test

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/binary"
	"encoding/pem"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/sassoftware/relic/v8/lib/certloader"
	"github.com/sassoftware/relic/v8/lib/fruit/csblob"
	"github.com/sassoftware/relic/v8/lib/fruit/machos"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/fopack/fopack/internal/demo/sample"
	"github.com/fopack/fopack/internal/dev/testtool"
	"github.com/fopack/fopack/internal/format/binpatch"
)

func throwawayCertificate(t *testing.T) (*x509.Certificate, *ecdsa.PrivateKey) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour)}
	template.Subject.CommonName = "Test"
	der, err := x509.CreateCertificate(rand.Reader, template, template, &key.PublicKey, key)
	require.NoError(t, err)
	certificate, err := x509.ParseCertificate(der)
	require.NoError(t, err)
	return certificate, key
}

// llvm-objcopy writes a new ad-hoc signature, so it changes a file whose own is stale.
func TestRenewedAdHocSignatureEqualsLLVMs(t *testing.T) {
	for _, machine := range []string{"macOS-arm64", "macOS-x64", "macOS-universal"} {
		resigned := func(data []byte) []byte {
			path := saved(t, "runtime", data)
			testtool.Run(t, "llvm-objcopy", path)
			return testtool.ReadFile(t, path)
		}
		input := resigned(standIn(t, machine, sample.Runtime))
		require.Equal(t, binpatch.AdHoc, scan(t, input).Signature)
		patched := apply(t, input, goodPatch(t))
		assert.True(t, bytes.Equal(patched, resigned(patched)), machine)

		patched[bytes.LastIndex(patched, []byte(config))]++
		assert.False(t, bytes.Equal(patched, resigned(patched)), "%s: the judge missed a stale signature", machine)
		assert.ErrorContains(t, scan(t, patched).CheckPageHashes(bytes.NewReader(patched)), "changed after it was signed")
	}
}

func TestAppleCertificateSignatureIsNotBroken(t *testing.T) {
	certificate, key := throwawayCertificate(t)
	path := saved(t, "runtime", standIn(t, "macOS-arm64", sample.Runtime))
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	defer file.Close()
	changes, _, err := machos.Sign(t.Context(), file,
		&certloader.Certificate{Leaf: certificate, Certificates: []*x509.Certificate{certificate}, PrivateKey: key},
		&csblob.SignatureParams{HashFunc: crypto.SHA256, SigningIdentity: "runtime", Requirements: []byte("\xfa\xde\x0c\x01\x00\x00\x00\x0c\x00\x00\x00\x00")})
	require.NoError(t, err)
	require.NoError(t, changes.Apply(file, path+".signed"))

	data, patch := testtool.ReadFile(t, path+".signed"), goodPatch(t)
	image := scan(t, data)
	assert.Equal(t, binpatch.Certificate, image.Signature)
	assert.NoError(t, image.CheckPageHashes(bytes.NewReader(data)))
	assert.ErrorIs(t, image.Write(io.Discard, bytes.NewReader(data), patch), binpatch.ErrAppleSignature)
	assert.NoError(t, image.Check(binpatch.Patch{}))
	patch.WillSignAgain = true
	assert.NoError(t, image.Check(patch))
}

func TestAuthenticodeIsStrippedAndTheChecksumRenewed(t *testing.T) {
	certificate, key := throwawayCertificate(t)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	require.NoError(t, err)
	certificatePath := saved(t, "c.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate.Raw}))
	keyPath := saved(t, "k.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}))
	for _, machine := range []string{"Windows-win32", "Windows-win64"} {
		input, signedPath := standIn(t, machine, sample.Runtime), filepath.Join(t.TempDir(), "signed.dll")
		testtool.Run(t, "osslsigncode", "sign", "-certs", certificatePath, "-key", keyPath, "-in", saved(t, "a.dll", input), "-out", signedPath)
		signed := testtool.ReadFile(t, signedPath)
		assert.Equal(t, binpatch.Certificate, scan(t, signed).Signature)
		patched := apply(t, signed, goodPatch(t))
		assert.True(t, bytes.Equal(apply(t, input, goodPatch(t)), patched), machine)
		assert.ErrorContains(t, scan(t, append(signed, "trailer"...)).Check(goodPatch(t)), "cannot be removed")

		// Taking its own signature off again, osslsigncode writes the checksum that it holds right.
		testtool.Run(t, "osslsigncode", "sign", "-certs", certificatePath, "-key", keyPath, "-in", saved(t, "b.dll", patched), "-out", signedPath+"2")
		testtool.Run(t, "osslsigncode", "remove-signature", "-in", signedPath+"2", "-out", signedPath+"3")
		assert.True(t, bytes.Equal(patched, testtool.ReadFile(t, signedPath+"3")), machine)
	}
}

func TestDebugIDsAgreeWithLLVM(t *testing.T) {
	for _, machine := range []string{"Windows-win32", "Windows-win64"} {
		standIn, err := sample.StandIn(machine, sample.Runtime, "x")
		require.NoError(t, err)
		id, err := binpatch.ReadPDB(bytes.NewReader(standIn.PDB), int64(len(standIn.PDB)))
		require.NoError(t, err)
		patched := apply(t, standIn.Data, binpatch.Patch{PDBName: "MyGame.dll.pdb"})
		assert.Equal(t, id, scan(t, patched).CodeView.ID)

		guid, age, _ := strings.Cut(id.String(), " age ")
		summary := testtool.Run(t, "llvm-pdbutil", "dump", "--summary", saved(t, "a.pdb", standIn.PDB))
		assert.Contains(t, summary, "GUID: "+guid)
		assert.Contains(t, summary, "Age: "+age)
		record := testtool.Run(t, "llvm-readobj", "--coff-debug-directory", saved(t, "a.dll", patched))
		assert.Contains(t, record, "PDBFileName: MyGame.dll.pdb\n")
		assert.Contains(t, record, fmt.Sprintf("% X", id.GUID))
	}
}

func TestSourceIndexedPDBKeepsItsLinkedAge(t *testing.T) {
	standIn, err := sample.StandIn("Windows-win64", sample.Program, "")
	require.NoError(t, err)
	want := scan(t, standIn.Data).CodeView.ID
	binary.LittleEndian.PutUint32(standIn.PDB[bytes.Index(standIn.PDB, want.GUID[:])-4:], want.Age+1)
	got, err := binpatch.ReadPDB(bytes.NewReader(standIn.PDB), int64(len(standIn.PDB)))
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func FuzzReadPDB(f *testing.F) {
	standIn, err := sample.StandIn("Windows-win64", sample.Program, "")
	require.NoError(f, err)
	f.Add(standIn.PDB)
	f.Add(standIn.PDB[:5000])
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, err := binpatch.ReadPDB(bytes.NewReader(data), int64(len(data))); err == nil {
			assert.True(t, bytes.Contains(data, id.GUID[:]))
		}
	})
}
