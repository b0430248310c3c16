package configfile

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"

	"github.com/farecap/farecap/models"
)

func providerKeyVariable(name string) string { return "FARECAP_PROVIDER_KEY_" + variablePart(name) }

func providerHeaderVariable(name, header string) string {
	return "FARECAP_PROVIDER_HEADER_" + variablePart(name) + "__" + variablePart(strings.ToLower(header))
}

func webhookURLVariable(name string) string { return "FARECAP_WEBHOOK_URL_" + variablePart(name) }

func webhookSecretVariable(name string) string { return "FARECAP_WEBHOOK_SECRET_" + variablePart(name) }

var (
	plainName     = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)
	notInVariable = regexp.MustCompile(`[^A-Z0-9]+`)
)

// variablePart spells a name for a variable. One that loses something on the way gets a hash, so that
// "eu-1" and "EU_1" never share a secret, and neither's variable depends on whether the other exists.
func variablePart(name string) string {
	if !plainName.MatchString(name) {
		sum := sha256.Sum256([]byte(name))
		name = fmt.Sprintf("%s-%x", name, sum[:3])
	}
	return strings.Trim(notInVariable.ReplaceAllString(strings.ToUpper(name), "_"), "_")
}

func reference(variable string) string { return "${" + variable + "}" }

var (
	anyReference   = regexp.MustCompile(`\$\{\w+\}`)
	wholeReference = regexp.MustCompile(`^\$\{\w+\}$`)
	// otherReference matches what other tools would expand, and so must not be stored as the secret itself.
	otherReference = regexp.MustCompile(`\$[{(]|\{\{|(^|\s)\$[A-Za-z_]\w*$|^%\w+%$|^\$env:|^os\.environ/`)
)

// secretField is a field of an item whose text may refer to variables.
type secretField struct {
	field string
	// text is nil if the file leaves the field out.
	text *string
	// exportedAs is the variable that an export names for it, and stored is its present value.
	exportedAs, stored string
}

// resolve returns a secret's value. An export can be applied to its own installation without the secrets, so the
// stored one stands in for the export's own variable. Any other variable that is missing is an error.
func (a *application) resolve(it *item, secret secretField) (string, error) {
	if secret.text == nil {
		return secret.stored, nil
	}
	text := *secret.text
	if otherReference.MatchString(anyReference.ReplaceAllString(text, "")) {
		return "", models.Invalid(secret.field, "must refer to a variable as ${NAME}, with nothing else inside the braces")
	}
	var missing string
	value := anyReference.ReplaceAllStringFunc(text, func(found string) string {
		name := strings.Trim(found, "${}")
		value := a.variable(name)
		if strings.TrimSpace(value) == "" {
			missing = name
		}
		return value
	})
	switch {
	case missing == "":
		return value, nil
	case text == reference(secret.exportedAs) && secret.stored != "":
		a.notes = append(a.notes, it.at(secret.field, fmt.Sprintf("%s is not set, so the stored %s is kept.", missing, secret.field)))
		return secret.stored, nil
	}
	return "", models.Invalid(secret.field, "needs the variable %s, which is empty or not set", missing)
}
