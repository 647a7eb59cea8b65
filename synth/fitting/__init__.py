"""All that reads real rows to decide something: roles, people, protection and relations."""
