//go:build !unix

package native

import "errors"

func executable([]byte) ([]byte, error) { return nil, errors.ErrUnsupported }
