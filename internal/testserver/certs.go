package testserver

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"
)

// Certs are the PEM files of a new authority, and of a certificate from it for
// 127.0.0.1 that both servers and clients can use.
type Certs struct {
	CAFile, CertFile, KeyFile string
	config                    *tls.Config
}

// NewCerts generates Certs.
func NewCerts(tb testing.TB) *Certs {
	tb.Helper()
	dir := tb.TempDir()
	write := func(name, kind string, der []byte) string {
		path := filepath.Join(dir, name)
		must(tb, os.WriteFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), 0o600))
		return path
	}
	authority := issue(tb, nil, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test authority"}, IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
	leaf := issue(tb, &authority, &x509.Certificate{
		Subject: pkix.Name{CommonName: "test"}, IPAddresses: []net.IP{net.ParseIP(host)}, DNSNames: []string{"localhost"},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	})
	key, err := x509.MarshalPKCS8PrivateKey(leaf.PrivateKey)
	must(tb, err)
	roots := x509.NewCertPool()
	roots.AddCert(authority.Leaf)
	return &Certs{
		CAFile:   write("ca.pem", "CERTIFICATE", authority.Leaf.Raw),
		CertFile: write("cert.pem", "CERTIFICATE", leaf.Leaf.Raw),
		KeyFile:  write("key.pem", "PRIVATE KEY", key),
		config:   &tls.Config{RootCAs: roots, Certificates: []tls.Certificate{leaf}},
	}
}

// ClientConfig trusts the authority and presents the certificate.
func (c *Certs) ClientConfig() *tls.Config { return c.config.Clone() }

// issue signs a certificate for a new key, by that key if there is no issuer.
func issue(tb testing.TB, issuer *tls.Certificate, template *x509.Certificate) tls.Certificate {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(tb, err)
	template.NotBefore, template.NotAfter = time.Now().Add(-time.Hour), time.Now().Add(24*time.Hour)
	if issuer == nil {
		issuer = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, issuer.Leaf, key.Public(), issuer.PrivateKey)
	must(tb, err)
	leaf, err := x509.ParseCertificate(der)
	must(tb, err)
	return tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}
}
