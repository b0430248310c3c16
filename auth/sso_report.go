package auth

import (
	"fmt"
	"slices"
	"strings"

	"github.com/farecap/farecap/models"
)

// testReport tells someone who tests the sign-in what the provider said of them. An invited admin gets in
// whatever their groups, so getting in doesn't show that the admin group is right.
func (c *ssoConfig) testReport(who identity) string {
	report := "You signed in as " + who.email + "."
	if c.AdminGroup != "" && !slices.Contains(who.groups, c.AdminGroup) {
		report += fmt.Sprintf(" You are not in the admin group %q.", c.AdminGroup)
	}
	return report + c.groupsSentence(who)
}

// groupsSentence starts with a space. It is empty if the settings name no group.
func (c *ssoConfig) groupsSentence(who identity) string {
	const maxGroupsLength = 300
	switch {
	case !c.usesGroups():
		return ""
	case len(who.groups) == 0:
		return " The provider sent no groups for you."
	}
	return " Your groups are: " + models.Storable(strings.Join(who.groups, ", "), maxGroupsLength) + "."
}
