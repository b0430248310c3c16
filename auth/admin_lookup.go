package auth

import "context"

// HasAdmin reports whether an email address is that of an admin, who may be read-only or only invited.
func (s *Service) HasAdmin(ctx context.Context, email string) (bool, error) {
	address, err := parseEmail(email)
	if err != nil {
		return false, err
	}
	var admins int64
	err = s.read(ctx).Model(&Person{}).Where("tenant_id = 0 AND email = ?", address).Count(&admins).Error
	return admins > 0, err
}
