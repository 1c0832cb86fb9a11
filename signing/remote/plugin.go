package remote

import (
	"bytes"
	"cmp"
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/sigstore/sigstore/pkg/cryptoutils"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/common"
	"github.com/sigstore/sigstore/pkg/signature/kms/cliplugin/encoding"
)

// plugin is a program that speaks Sigstore's KMS plugin protocol. Sigstore's own client would hand it fopack's
// standard error, where nothing masks the credentials that it may print.
type plugin struct{ program, key string }

func (p plugin) PublicKey(settings ...signature.PublicKeyOption) (crypto.PublicKey, error) {
	ctx := context.Background()
	for _, setting := range settings {
		setting.ApplyContext(&ctx)
	}
	answer, err := p.call(ctx, nil, common.MethodArgs{
		MethodName: common.PublicKeyMethodName, PublicKey: &common.PublicKeyArgs{PublicKeyOptions: encoding.PackPublicKeyOptions(settings)},
	})
	if err != nil {
		return nil, err
	}
	return cryptoutils.UnmarshalPEMToPublicKey(answer.PublicKey.PublicKeyPEM)
}

func (p plugin) SignMessage(message io.Reader, settings ...signature.SignOption) ([]byte, error) {
	ctx := context.Background()
	for _, setting := range settings {
		setting.ApplyContext(&ctx)
	}
	answer, err := p.call(ctx, message, common.MethodArgs{
		MethodName: common.SignMessageMethodName, SignMessage: &common.SignMessageArgs{SignOptions: encoding.PackSignOptions(settings)},
	})
	if err != nil {
		return nil, err
	}
	return answer.SignMessage.Signature, nil
}

func (p plugin) call(ctx context.Context, input io.Reader, method common.MethodArgs) (answer common.PluginResp, err error) {
	arguments, err := json.Marshal(common.PluginArgs{MethodArgs: &method, InitOptions: &common.InitOptions{
		ProtocolVersion: common.ProtocolVersion, KeyResourceID: p.key, HashFunc: crypto.SHA256, RPCOptions: encoding.PackRPCOptions(nil),
	}})
	if err != nil {
		return answer, err
	}
	var said bytes.Buffer
	command := exec.CommandContext(ctx, p.program, common.ProtocolVersion, string(arguments))
	command.Stdin, command.Stderr, command.WaitDelay = input, &said, time.Second
	output, runErr := command.Output()
	if err = json.Unmarshal(output, &answer); err != nil {
		err = cmp.Or(runErr, fmt.Errorf("its answer cannot be read: %w", err))
	} else if answer.ErrorMessage != "" {
		err = errors.New(answer.ErrorMessage)
	}
	if err != nil {
		return answer, fmt.Errorf("%w\n%s", err, &said)
	}
	return answer, nil
}
