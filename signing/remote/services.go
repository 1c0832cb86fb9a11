package remote

import (
	"context"
	"crypto"
	"crypto/rsa"
	"io"
	"os"
	"strings"

	"github.com/Azure/azure-sdk-for-go/sdk/azidentity"
	"github.com/Azure/azure-sdk-for-go/sdk/security/keyvault/azkeys"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms"
	"github.com/sigstore/sigstore/pkg/signature/kms/aws"
	"github.com/sigstore/sigstore/pkg/signature/kms/azure"
	"github.com/sigstore/sigstore/pkg/signature/kms/gcp"
	_ "github.com/sigstore/sigstore/pkg/signature/kms/hashivault" // registers its two schemes
	"github.com/sigstore/sigstore/pkg/signature/options"
	"google.golang.org/api/option"
)

// linkedServices are reached through Sigstore's providers, which find their own credentials.
var linkedServices = map[string]func(ctx context.Context, uri string) (service, error){
	aws.ReferenceScheme:   connectProvider,
	azure.ReferenceScheme: connectAzure,
	gcp.ReferenceScheme:   connectGoogle,
	"hashivault://":       connectProvider,
	"openbao://":          connectProvider,
}

func connectProvider(ctx context.Context, uri string) (service, error) {
	return kms.Get(ctx, uri, crypto.SHA256)
}

// connectGoogle heeds gcloud's variable for a private or regional endpoint.
func connectGoogle(ctx context.Context, uri string) (service, error) {
	var settings []option.ClientOption
	if endpoint := strings.Trim(strings.TrimPrefix(os.Getenv("CLOUDSDK_API_ENDPOINT_OVERRIDES_CLOUDKMS"), "https://"), "/ "); endpoint != "" {
		settings = append(settings, option.WithEndpoint(endpoint))
	}
	return gcp.LoadSignerVerifier(ctx, uri, settings...)
}

// azureRSA signs with SHA-256 whatever the key's size. The provider takes a longer hash for 3072 bits and more,
// which every public code-signing certificate has, and Authenticode and Sigstore's bundles would refuse the result.
type azureRSA struct {
	service
	client        *azkeys.Client
	name, version string
}

func connectAzure(ctx context.Context, uri string) (service, error) {
	provider, err := connectProvider(ctx, uri)
	if err != nil {
		return nil, err
	}
	public, err := provider.PublicKey(options.WithContext(ctx))
	if _, isRSA := public.(*rsa.PublicKey); !isRSA {
		return provider, err
	}
	vault, key, _ := strings.Cut(strings.TrimPrefix(uri, azure.ReferenceScheme), "/")
	signer := azureRSA{service: provider}
	signer.name, signer.version, _ = strings.Cut(key, "/")
	credential, err := azidentity.NewDefaultAzureCredential(nil)
	if err == nil {
		signer.client, err = azkeys.NewClient("https://"+vault+"/", credential, nil)
	}
	return signer, err
}

func (a azureRSA) SignMessage(_ io.Reader, settings ...signature.SignOption) ([]byte, error) {
	ctx, request := context.Background(), azkeys.SignParameters{Algorithm: new(azkeys.SignatureAlgorithmRS256)}
	for _, setting := range settings {
		setting.ApplyContext(&ctx)
		setting.ApplyDigest(&request.Value)
	}
	signed, err := a.client.Sign(ctx, a.name, a.version, request, nil)
	return signed.Result, err
}
